"""Schemas that no finite value satisfies, such as an object that requires itself."""

from collections import defaultdict

from glm_plugin.schema.nodes import Node, Shape


def endless_nodes(root: Node) -> set[Node]:
    """A grammar for one of these would lead the model into a value that it can never close.

    A node can end if one of its shapes can, and a shape if one way to write it needs only nodes
    that can. This spreads from the shapes that need nothing, and the nodes that it misses are endless.
    """
    nodes, users = _reachable(root)
    needed_by: dict[Node, list[tuple[Shape, set[Node]]]] = defaultdict(list)
    ending = [node for node in nodes if not node.shapes]
    for shape in users:
        for needs in _ways(shape):
            if not needs:
                ending += users[shape]
            for needed in needs:
                needed_by[needed].append((shape, needs))

    while ending:
        node = ending.pop()
        if node in nodes:
            nodes.remove(node)
            for shape, needs in needed_by[node]:
                needs.remove(node)
                if not needs:
                    ending += users[shape]
    return nodes


def _reachable(root: Node) -> tuple[set[Node], dict[Shape, list[Node]]]:
    """All nodes from `root` on, and for each of their shapes the nodes that have it."""
    nodes, waiting = {root}, [root]
    users: dict[Shape, list[Node]] = {}
    while waiting:
        node = waiting.pop()
        for shape in node.shapes:
            if shape not in users:
                users[shape] = []
                new = {*shape.member_nodes, *shape.prefix, shape.items} - nodes
                nodes |= new
                waiting += new
            users[shape].append(node)
    return nodes, users


def _ways(shape: Shape) -> list[set[Node]]:
    """For each way to write the shape, the nodes that it cannot do without."""
    if shape.values is not None or shape.types - {"object", "array"}:
        return [set()]
    ways = []
    if "object" in shape.types:
        ways.append({shape.properties[key] for key in shape.required})
    if "array" in shape.types:
        least = int(max([0, *shape.bounds("minItems")]))
        ways.append(set([*shape.prefix, shape.items][:least]))
    return ways
