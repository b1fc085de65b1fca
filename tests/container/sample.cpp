// Exceptions, comdats, virtual calls and constructors. It is read, packed and damaged, but never run.
void work(int);

struct Guard {
  int id;
  ~Guard() { work(-id); }
};

template <typename T> struct Shape {
  virtual T area() const { return side * side; }
  virtual ~Shape() {}
  T side = 3;
};

Shape<float> square;

int attempt(const Shape<int> &shape) {
  try {
    Guard guard{1};
    work(shape.area());
    if (shape.side > 9)
      throw shape.side;
  } catch (int code) {
    return code;
  } catch (...) {
    throw;
  }
  return 0;
}
