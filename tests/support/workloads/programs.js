// Small programs that between them use most of a JavaScript engine. The script's value is their results.
let seed = 1;
const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const word = () => random(50000).toString(36);
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const programs = {
  calls() {
    const paths = (x, y) => (x === 0 || y === 0 ? 1 : paths(x - 1, y) + paths(x, y - 1));
    return paths(8, 7);
  },
  objects() {
    class Node {
      constructor(key) { this.key = key; this.left = this.right = null; }
      add(key) {
        const side = key < this.key ? "left" : "right";
        if (this[side]) this[side].add(key); else this[side] = new Node(key);
      }
      *[Symbol.iterator]() { if (this.left) yield* this.left; yield this.key; if (this.right) yield* this.right; }
    }
    const root = new Node(5000);
    for (let i = 0; i < 400; i++) root.add(random(10000));
    return [...root].reduce((sum, key, index) => sum + key * index);
  },
  numbers() {
    const cells = new Float64Array(300).map(() => random(100));
    for (let step = 0; step < 20; step++)
      for (let i = 1; i < 299; i++) cells[i] = Math.sqrt((cells[i - 1] ** 2 + cells[i + 1] ** 2) / 2);
    return Math.round(cells[150] * 1000) + Number(BigInt(3 + random(9)) ** 900n % 1000003n);
  },
  text() {
    const text = times(500, word).sort().join(" ");
    const counts = new Map();
    for (const [match] of text.matchAll(/[a-m]+\d/g)) counts.set(match, (counts.get(match) ?? 0) + 1);
    return counts.size + text.replace(/(\w)(\w+)/g, "$2-$1").toUpperCase().indexOf("Z-");
  },
  json() {
    const rows = times(150, (id) => ({ id, name: word(), tags: times(3, word) }));
    return JSON.parse(JSON.stringify(rows)).filter(({ name }) => name < "m").length;
  },
  compile() {
    return eval(times(100, (i) => `var v${i} = ((a) => { try { throw a * ${i}; } catch (e) { return e; } })(3);`).join("") + "v99");
  },
};

Object.entries(programs).map(([name, run]) => `${name} ${times(scale, run).reduce((a, b) => a + b)}`).join("\n");
