// Namespaces, classes and templates. A comment in capitals marks a line to stop at.
extern "C" int printf(const char *, ...);

namespace zoo {
inline namespace v2 {
enum class Diet : unsigned char { plants = 1, meat = 200 };
struct Animal {
    static const int eyes = 2;
    static int born;
    Diet diet = Diet::plants;
    Animal() { born++; }
    virtual int legs() const { return 0; }
};
int Animal::born;
}
struct Walker : virtual Animal { int speed = 3; };
class Cat : public Walker {
    int lives = 9;
public:
    struct Whisker { double length; } whisker{4.5};
    int legs() const override {
        return lives - 5; // VIRTUAL
    }
};
}
namespace pets = zoo;
using namespace zoo;

template <class T, int N, class... Rest> struct Row {
    T cells[N];
    template <class F> T fold(F combine) const {
        T total{};
        for (const T &cell : cells)
            total = combine(total, cell);
        return total; // FOLDED
    }
};

static int risky(int &&number) {
    if (number > 1)
        throw number;
    return number;
}

int main() {
    pets::Cat cat;
    cat.diet = Diet::meat;
    Animal &animal = cat;
    int Walker::*member = &Walker::speed;
    decltype(nullptr) nothing = nullptr;
    Row<long, 3, char, bool> row{{1, 2, 3}};
    int bonus = animal.legs();
    long total = row.fold([bonus](long left, long right) {
        return left + right + bonus; // LAMBDA
    });
    try {
        risky(2);
    } catch (int caught) {
        total += caught; // CAUGHT
    }
    printf("%ld %d\n", total, cat.*member + (nothing == nullptr));
}
