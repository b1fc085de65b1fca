import std.math : pow;

class Cube {
    real side;
    this(real side) { this.side = side; }
    real raised(real power) {
        return pow(side, power); // RAISED
    }
}

int main() {
    int[] sizes = [2, 4];
    real volume = new Cube(sizes[1]).raised(2.5);
    try {
        if (volume > 30) throw new Exception("too large");
    } catch (Exception caught) {
        return caught.msg.length != 9; // CAUGHT
    }
    return 1;
}
