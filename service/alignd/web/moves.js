// Boundaries that the user has moved. A move changes the result itself, so every download has it.

const SHORTEST = 0.005;
// After aligning again, a move is made once more if its word has a boundary this near to where it was.
const SAME_PLACE = 0.05;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rounded = (time) => Number(time.toFixed(6));

export const edgesOf = (mark) => [mark.start, ...(mark.phones ?? []).slice(1).map((phone) => phone.start), mark.end];
const leastLength = (mark) => SHORTEST * (edgesOf(mark).length - 1);

export class Moves {
  // Each has the word's `text`, and the times `from` and `to`.
  made = [];
  undoing = [];

  constructor(result, marks, lanes) {
    Object.assign(this, { result, marks, lanes });
  }

  // Gives `to`, which moves this edge of a mark to a time and may be called again, and `finish`.
  begin(mark, from) {
    const edges = edgesOf(mark);
    const [at, lane] = [edges.indexOf(from), this.lanes[mark.lane].marks];
    const [isFirst, isLast] = [at === 0, at === edges.length - 1];
    const other = isFirst || isLast ? lane[lane.indexOf(mark) + (isFirst ? -1 : 1)] : null;
    // A word that touches this one keeps touching it.
    const shared = other && (isFirst ? other.end : other.start) === from ? other : null;
    let [low, high] = [edges[at - 1] + SHORTEST, edges[at + 1] - SHORTEST];
    if (isFirst)
      [low, high] = [shared ? other.start + leastLength(other) : (other?.end ?? 0), mark.end - leastLength(mark)];
    if (isLast)
      [low, high] = [
        mark.start + leastLength(mark),
        shared ? other.end - leastLength(other) : (other?.start ?? this.result.duration),
      ];
    const stretches = [mark, shared].filter(Boolean).map((each) => this.stretch(each, from));
    let to = from;
    return {
      to(time) {
        to = rounded(clamp(time, Math.min(low, from), Math.max(high, from)));
        for (const stretch of stretches) stretch(to);
      },
      finish: () => {
        if (to === from) return;
        this.made.push({ text: mark.text, from, to });
        this.undoing.push(() => stretches.toReversed().forEach((stretch) => stretch(from)));
      },
    };
  }

  // A function that puts the edge elsewhere. The nearest edges that leave it room stay, and what lies between is scaled.
  stretch(mark, from) {
    const word = mark.part;
    const edges = edgesOf(mark);
    const tokens = (this.result.tokens ?? []).filter((token) => token.word === mark.place);
    const inside = [word, ...(word.parts ?? [])].flatMap((each) => [each, ...(each.phones ?? [])]).concat(tokens);
    const times = inside
      .flatMap((item) => ["start", "end"].map((key) => [item, key, item[key]]))
      .filter(([, , time]) => time !== null);
    const line = [mark.line, mark.line.cue].filter(Boolean);
    const key = from === mark.start ? "start" : "end";
    times.push(...line.filter((item) => item[key] === from).map((item) => [item, key, from]));
    return (to) => {
      const low = edges.findLast((edge) => edge < from && edge <= to - SHORTEST) ?? edges[0];
      const high = edges.find((edge) => edge > from && edge >= to + SHORTEST) ?? edges.at(-1);
      for (const [item, key, time] of times) {
        const anchor = time < from ? low : high;
        if (time === from || anchor === from) item[key] = to === from ? time : to;
        else
          item[key] =
            time <= low || time >= high ? time : rounded(anchor + ((time - anchor) * (to - anchor)) / (from - anchor));
      }
    };
  }

  undo() {
    this.made.pop();
    this.undoing.pop()();
  }

  // Returns how many of them had no place any more.
  repeat(moves) {
    for (const { text, from, to } of moves) {
      const near = this.marks.filter((mark) => mark.text === text && mark.start !== null);
      const edges = near.flatMap((mark) => edgesOf(mark).map((edge) => [Math.abs(edge - from), mark, edge]));
      const [distance, mark, edge] = edges.sort((a, b) => a[0] - b[0])[0] ?? [];
      if (!(distance <= SAME_PLACE)) continue;
      const move = this.begin(mark, edge);
      move.to(to);
      move.finish();
    }
    return moves.length - this.made.length;
  }
}
