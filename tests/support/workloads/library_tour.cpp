// A tour of the C++ standard library: containers, streams, regular expressions, threads and exceptions.
#include <algorithm>
#include <any>
#include <atomic>
#include <bitset>
#include <complex>
#include <condition_variable>
#include <coroutine>
#include <deque>
#include <filesystem>
#include <functional>
#include <future>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <queue>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <thread>
#include <unordered_map>
#include <variant>

namespace {

using Sum = unsigned long;
std::mt19937_64 engine(1);

template <class T> T make() {
  if constexpr (std::is_same_v<T, std::string>) return std::string(1 + engine() % 20, 'a' + engine() % 26);
  else if constexpr (std::is_arithmetic_v<T>) return static_cast<T>(engine() % 2000);
  else return T{make<typename T::first_type>(), make<typename T::second_type>()};
}

// Each element type instantiates the containers and algorithms anew, which is what makes C++ modules large.
template <class T> Sum containers() {
  std::vector<T> items(300);
  std::generate(items.begin(), items.end(), make<T>);
  std::map<T, int> counts;
  for (const T &item : items) counts[item]++;
  std::multiset<T, std::greater<>> ordered(items.begin(), items.end());
  std::list<T> chain(items.begin(), items.end());
  chain.sort(), chain.unique();
  std::deque<T> queue(items.begin(), items.end());
  std::stable_sort(queue.begin(), queue.end());
  queue.erase(queue.begin() + 100, queue.begin() + 120);
  queue.insert(queue.begin() + 50, items.begin(), items.begin() + 30);
  std::priority_queue<T> heap(items.begin(), items.end());
  while (heap.size() > 150) heap.pop();
  std::nth_element(items.begin(), items.begin() + 100, items.end());
  std::sort(items.begin(), items.end());
  Sum rank = std::lower_bound(items.begin(), items.end(), heap.top()) - items.begin();
  return counts.size() * 7 + chain.size() + ordered.count(queue[60]) + rank;
}

// A calculator whose errors travel as exceptions through virtual calls and destructors.
struct Expression {
  static inline long alive = 0;
  Expression() { alive++; }
  virtual ~Expression() { alive--; }
  virtual long value() const = 0;
};
struct Number : Expression {
  long number = engine() % 12;
  long value() const override { return number; }
};
template <class Operation> struct Binary : Expression {
  std::unique_ptr<Expression> left, right;
  Binary(std::unique_ptr<Expression> a, std::unique_ptr<Expression> b) : left(std::move(a)), right(std::move(b)) {}
  long value() const override {
    long a = left->value(), b = right->value();
    if (std::is_same_v<Operation, std::divides<>> && b == 0) throw std::domain_error(std::to_string(a) + "/0");
    return Operation{}(a, b) % 1000;
  }
};

std::unique_ptr<Expression> expression(int depth) {
  if (depth == 0) return std::make_unique<Number>();
  auto left = expression(depth - 1), right = expression(depth - 1);
  switch (engine() % 8) {
  case 0: return std::make_unique<Binary<std::divides<>>>(std::move(left), std::move(right));
  case 1: case 2: return std::make_unique<Binary<std::multiplies<>>>(std::move(left), std::move(right));
  default: return std::make_unique<Binary<std::plus<>>>(std::move(left), std::move(right));
  }
}

Sum exceptions() {
  Sum sum = 0;
  for (int i = 0; i < 60; i++) {
    try {
      try {
        auto tree = expression(5);
        sum += tree->value() + (dynamic_cast<Binary<std::plus<>> *>(tree.get()) != nullptr);
        if (i % 20 == 0) sum += std::any_cast<long>(std::any(i));
      } catch (const std::logic_error &error) {
        sum += std::string(error.what()).size();
        std::throw_with_nested(std::runtime_error("outer"));
      }
    } catch (const std::nested_exception &) {
      sum += 100;
    } catch (...) {
      sum += 10000;
    }
  }
  return sum + Expression::alive;
}

template <class Char> Sum matches(const std::string &text, const std::string &pattern) {
  std::basic_string<Char> subject(text.begin(), text.end());
  std::basic_regex<Char> compiled(pattern.begin(), pattern.end());
  Sum sum = 0;
  for (std::regex_iterator found(subject.cbegin(), subject.cend(), compiled), end = decltype(found){}; found != end; ++found)
    sum += found->position(1) + found->length(2);
  return sum + std::regex_replace(subject, compiled, subject.substr(0, 1)).size();
}

Sum text() {
  std::stringstream stream;
  for (int i = 0; i < 100; i++) stream << make<std::string>() << '=' << std::setprecision(4) << make<long double>() / 7 << ' ';
  std::unordered_map<std::string, std::variant<long, double, std::string>> table;
  for (std::string entry; stream >> entry;) {
    auto &slot = table[entry.substr(0, 2)];
    if (entry.size() % 3) slot = std::stod(entry.substr(entry.find('=') + 1));
    else slot = (std::filesystem::path("a/./b") / ".." / entry).lexically_normal().string();
  }
  Sum sum = matches<char>(stream.str(), R"(([a-m]+)=(\d+|x)\.?)") + matches<wchar_t>(stream.str(), R"((\w)\1(=[0-9]{2}))");
  for (auto &[key, value] : table) sum += key.size() + std::visit([](auto &held) { return sizeof held; }, value);
  return sum;
}

Sum numbers() {
  std::bitset<4000> bits;
  std::uniform_int_distribution<int> place(0, 3999);
  std::vector<std::complex<double>> points(2000);
  for (auto &point : points) bits.flip(place(engine)), point = {make<double>() / 2000, make<double>() / 2000};
  for (int step = 0; step < 20; step++)
    for (auto &point : points) point = (point * point + 0.25) / (std::norm(point) + 1.5);
  return (bits ^ bits << 67).count() + long(1000 * std::accumulate(points.begin(), points.end(), std::complex<double>()).real());
}

struct Squares {
  struct promise_type {
    long value;
    Squares get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(long next) { return value = next, std::suspend_always{}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
  std::coroutine_handle<promise_type> handle;
};

Sum coroutines() {
  auto handle = [](long limit) -> Squares { for (long i = 0; i < limit; i++) co_yield i * i; }(make<long>()).handle;
  Sum sum = 0;
  for (handle(); !handle.done(); handle()) sum += handle.promise().value;
  handle.destroy();
  return sum;
}

Sum threads() {
  static thread_local std::vector<int> seen;
  std::mutex lock;
  std::condition_variable opened;
  bool open = false;
  auto total = std::make_shared<std::atomic<Sum>>(0);
  std::vector<std::future<Sum>> results;
  for (int id = 0; id < 3; id++)
    results.push_back(std::async(std::launch::async, [&, id, total]() -> Sum {
      std::unique_lock guard(lock);
      opened.wait(guard, [&] { return open; });
      guard.unlock();
      for (int i = 0; i < 1000; i++) seen.push_back(i), *total += id;
      if (id == 1) throw std::out_of_range("worker");
      return seen.size();
    }));
  std::scoped_lock{lock}, open = true;
  opened.notify_all();
  Sum sum = 0;
  for (auto &result : results) try { sum += result.get(); } catch (const std::out_of_range &) { sum += 5; }
  return sum + *total + seen.size();
}

} // namespace

int main(int, char **argv) {
  const std::pair<const char *, std::function<Sum()>> stops[] = {
      {"short", containers<short>},
      {"long", containers<long>},
      {"double", containers<double>},
      {"string", containers<std::string>},
      {"pair", containers<std::pair<int, float>>},
      {"nested", containers<std::pair<std::string, std::pair<char, long>>>},
      {"exceptions", exceptions},
      {"text", text},
      {"numbers", numbers},
      {"coroutines", coroutines},
      {"threads", threads},
  };
  for (auto &[name, run] : stops) {
    Sum sum = 0;
    for (int rounds = 2 * std::stoi(argv[1]); rounds--;) sum = sum * 31 + run();
    std::cout << std::left << std::setw(12) << name << std::hex << sum << std::endl;
  }
}
