"""Random automata in k2's form, as (states, [(source, destination, label, score)]), and plain references."""

from alignd_ops import k2


def draw(rng, labels=(0, 1, 2), most_states=5, most_arcs=12, acyclic=False):
    """Its arcs are not sorted by label, and may be parallel or lead to dead ends."""
    states = int(rng.integers(2, most_states + 1))
    arcs = []
    for source in sorted(rng.integers(0, states - 1, rng.integers(0, most_arcs + 1)).tolist()):
        destination = int(rng.integers(source + 1 if acyclic else 0, states))
        label = -1 if destination == states - 1 else int(rng.choice(labels))
        arcs.append((source, destination, label, int(rng.integers(-64, 64)) / 32))
    return states, arcs


def as_fsa(automaton):
    states, arcs = automaton
    lines = [" ".join(map(str, arc)) for arc in arcs]
    return k2.Fsa.from_str("\n".join([*lines, str(states - 1)]) if states else "")


def as_batch(automata, device="cpu"):
    return k2.create_fsa_vec(list(map(as_fsa, automata))).to(device)


def read_back(fsa):
    rows = zip(fsa.arcs.values()[:, :3].tolist(), fsa.scores.tolist(), strict=True)
    return fsa.shape[0], [(*row, score) for row, score in rows]


def paths(automaton, longest, state=0):
    """The arc indices of every path to the final state that has at most `longest` arcs."""
    states, arcs = automaton
    if state == states - 1:
        yield []
    elif longest:
        for i, (source, destination, _, _) in enumerate(arcs):
            if source == state:
                yield from ([i, *rest] for rest in paths(automaton, longest - 1, destination))


def product(a, b):
    """The pairs of states that can be reached, and the pairs of arcs that leave them."""
    if a[0] == 0 or b[0] == 0:
        return set(), []
    matches = [(i, j) for i, x in enumerate(a[1]) for j, y in enumerate(b[1]) if x[2] == y[2]]
    reached, found = set(), {(0, 0)}
    while found != reached:
        reached = found
        taken = [(i, j) for i, j in matches if (a[1][i][0], b[1][j][0]) in reached]
        found = reached | {(a[1][i][1], b[1][j][1]) for i, j in taken}
    return reached | {(a[0] - 1, b[0] - 1)}, taken
