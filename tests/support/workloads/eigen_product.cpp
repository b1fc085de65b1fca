// Multiply matrices of small whole numbers with Eigen, so that every sum is exact, and check by the definition.
#include <Eigen/Dense>
#include <complex>
#include <cstdio>

template <typename Number> static bool multiplies(int rows, int depth, int columns, Number unit) {
    using Matrix = Eigen::Matrix<Number, Eigen::Dynamic, Eigen::Dynamic>;
    auto entry = [&](Eigen::Index row, Eigen::Index column) { return unit * Number((row * 7 + column * 13) % 11 - 5); };
    Matrix left = Matrix::NullaryExpr(rows, depth, entry), right = Matrix::NullaryExpr(depth, columns, entry);
    Matrix product = left * right, expected = Matrix::Zero(rows, columns);
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            for (int n = 0; n < depth; n++) expected(row, column) += left(row, n) * right(n, column);
    return product == expected && product.sum() == expected.sum() && left * right.col(0) == expected.col(0);
}

int main() {
    for (int size : {1, 3, 8, 17, 50, 101}) {
        bool right = multiplies(size, size + 2, size + 5, 1.0f) && multiplies(size + 3, size, size, 1.0) &&
                     multiplies(size, size, size + 1, 1) && multiplies(size, 9, size, std::complex<float>(1, 2));
        if (!right) return std::printf("wrong at size %d\n", size);
    }
}
