"""Schemas that no finite value satisfies, such as an object that requires itself."""

from glm_plugin.schema.nodes import Node, Shape


def endless_nodes(root: Node) -> set[Node]:
    """A grammar for one of these would lead the model into a value that it can never close."""
    nodes, seen = [root], {root}
    for node in nodes:
        for child in (child for shape in node.shapes for child in _children(shape)):
            if child not in seen:
                seen.add(child)
                nodes.append(child)

    # A node ends once one of its ways needs only nodes that end.
    waiting: dict[Node, list[tuple[Node, set[Node]]]] = {}
    ending = []
    for node in nodes:
        ways = [needs for shape in node.shapes for needs in _needs(shape)]
        if not ways or not all(ways):
            ending.append(node)
        for needs in ways:
            for needed in needs:
                waiting.setdefault(needed, []).append((node, needs))
    while ending:
        ended = ending.pop()
        if ended in seen:
            seen.remove(ended)
            for node, needs in waiting.get(ended, ()):
                needs.remove(ended)
                if not needs:
                    ending.append(node)
    return seen


def _children(shape: Shape) -> list[Node]:
    children = []
    if shape.values is None and "object" in shape.types:
        children += shape.member_nodes
    if shape.values is None and "array" in shape.types:
        children += [*shape.prefix, shape.items]
    return children


def _needs(shape: Shape) -> list[set[Node]]:
    """For each way to write the shape, the nodes that it cannot do without."""
    if shape.values is not None or shape.types - {"object", "array"}:
        return [set()]
    ways = [{shape.properties[key] for key in shape.required}] if "object" in shape.types else []
    if "array" in shape.types:
        least = int(max([0, *shape.bounds("minItems")])) if shape.strict else 0
        ways.append(set([*shape.prefix, shape.items][:least]))
    return ways
