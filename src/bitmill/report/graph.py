"""Lay out a flow graph. Graphviz is given only numbered boxes, so no text from the module reaches it."""

from dataclasses import dataclass

import pygraphviz

_POINTS_PER_INCH = 72
_MARGIN = 8
_MOST_PASSES = "2"  # for each node, of Graphviz's searches for better places


@dataclass(frozen=True)
class Point:
    """A place in the drawing, from its top left corner."""

    x: float
    y: float


@dataclass(frozen=True)
class Route:
    """An edge's curve, as an SVG path, and the middle of its label."""

    path: str
    label: Point | None


@dataclass(frozen=True)
class Layout:
    """The drawing's size, the top left corner of each box, and the route of each edge."""

    size: Point
    corners: dict[int, Point]
    routes: dict[tuple[int, int], Route]


def lay_out(
    boxes: dict[int, Point], edges: dict[tuple[int, int], float], labelled: set[tuple[int, int]]
) -> Layout:
    """Place boxes of the given sizes. The more frequent an edge, the shorter and straighter it is kept."""
    graph = pygraphviz.AGraph(
        directed=True, nodesep=0.35, ranksep=0.22, nslimit=_MOST_PASSES, nslimit1=_MOST_PASSES
    )
    for number, size in boxes.items():
        inches = {"width": size.x / _POINTS_PER_INCH, "height": size.y / _POINTS_PER_INCH}
        graph.add_node(number, shape="box", fixedsize=True, label="", **inches)
    for edge, frequency in edges.items():
        label = (
            {"label": '<<table border="0"><tr><td width="30" height="8"></td></tr></table>>'}
            if edge in labelled
            else {}
        )
        graph.add_edge(*edge, weight=1 + round(8 * min(frequency, 2)), arrowsize=0.6, **label)
    graph.layout("dot")
    left, bottom, right, top = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return Point(round(x - left + _MARGIN, 1), round(top - y + _MARGIN, 1))

    corners = {}
    for number, size in boxes.items():
        centre = point(graph.get_node(number).attr["pos"])
        corners[number] = Point(round(centre.x - size.x / 2, 1), round(centre.y - size.y / 2, 1))
    routes = {}
    for edge in edges:
        attributes = graph.get_edge(*edge).attr
        tip, start, *curve = [f"{place.x} {place.y}" for place in map(point, attributes["pos"].split())]
        routes[edge] = Route(
            f"M{start} C{' '.join(curve)} L{tip}", point(attributes["lp"]) if edge in labelled else None
        )
    return Layout(Point(right - left + 2 * _MARGIN, top - bottom + 2 * _MARGIN), corners, routes)
