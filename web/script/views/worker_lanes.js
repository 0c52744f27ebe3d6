// The lower part of the timeline: a lane for each worker, with its attempts above a strip of its
// GPU use.

// These are measured in rows. A worker has as many rows as it ever ran tasks at once.
const STRIP_HEIGHT = 0.7;
const LANE_GAP = 0.3;

class Lanes {
  constructor(run) {
    this.run = run;
    const hasGpu = ({ gpu }) => gpu !== null;
    this.hasGpus = run.readings.some(({ usage }) => [...usage.values()].some(hasGpu));
    const byWorker = new Map(run.status.workers.map(({ id }) => [id, []]));
    for (const attempt of [...run.ended, ...run.running].sort((a, b) => a.start - b.start)) {
      if (!byWorker.has(attempt.worker)) byWorker.set(attempt.worker, []);
      byWorker.get(attempt.worker).push(attempt);
    }
    this.height = 0;
    this.lanes = [...byWorker].sort(([a], [b]) => a - b).map(([worker, attempts]) => {
      const lane = { worker, top: this.height, rows: packRows(attempts) };
      this.height += lane.rows.length + (this.hasGpus ? STRIP_HEIGHT : 0) + LANE_GAP;
      return lane;
    });
  }

  // The axis runs from the top down, so its values are negative.
  axis() {
    const named = ({ top, rows, worker }) => [-top - rows.length / 2, `worker ${worker}`];
    const names = new Map(this.lanes.map(named));
    const ticks = (min, max, count) => {
      const stride = Math.ceil(names.size / (2 * count));
      return [...names.keys()].filter((_, i) => i % stride === 0).reverse();
    };
    return { min: -this.height, max: 0, ticks, label: (at) => names.get(at), hidesGrid: true };
  }

  paint(context, x, y, selection) {
    const rowHeight = y.height / this.height;
    const inset = rowHeight > 6 ? 1 : 0;
    const [bars, marks] = [new ShapesByColour(), []];
    for (const lane of this.lanes) {
      if (this.hasGpus) this.paintStrip(context, x, y, lane);
      lane.rows.forEach((row, i) => {
        const top = y.getPixelForValue(-lane.top - i) + inset;
        let [lastColour, lastRight] = [null, 0];
        for (const attempt of row) {
          if (attempt.end < x.min || attempt.start > x.max) continue;
          const [left, right] = [attempt.start, attempt.end].map((at) => x.getPixelForValue(at));
          const colour = this.colour(attempt, selection);
          if (attempt.outcome === "interrupted") marks.push([right, top + rowHeight / 2 - inset]);
          if (colour === lastColour && right < lastRight) continue;
          const width = right - left > 4 ? right - left - 1 : Math.ceil(right - left) + 1;
          bars.add(colour, [left, top, width, Math.max(rowHeight - 2 * inset, 1)]);
          [lastColour, lastRight] = [colour, left + width];
        }
      });
    }
    // Rare colours are painted last, so that they show even where thousands of bars share a pixel.
    bars.groups = new Map([...bars.groups].sort(([, a], [, b]) => b.length - a.length));
    bars.paint(context, (bar) => {
      if (bar[2] < 6) return context.fillRect(Math.round(bar[0]), ...bar.slice(1));
      context.beginPath();
      context.roundRect(...bar, 3);
      context.fill();
    });
    for (const [left, middle] of marks) paintCross(context, left, middle);
  }

  colour({ task, outcome }, selection) {
    if (selection.isFocused(task)) return theme.get("text");
    return theme.get(this.run.byId.get(task)?.isMatch === false ? "dimmed" : outcome);
  }

  // A reading covers the time since the one before it.
  paintStrip(context, x, y, { worker, top, rows }) {
    const floor = y.getPixelForValue(-top - rows.length - STRIP_HEIGHT);
    const height = (STRIP_HEIGHT * y.height) / this.height - 1;
    const firstStart = rows[0][0]?.start ?? 0;
    let last = -Infinity;
    for (const { at, every, usage } of this.run.readings) {
      const percent = usage.get(worker)?.gpu ?? null;
      const from = Math.max(at - last < 3 * every ? last : at - every, Math.min(firstStart, at));
      const left = Math.round(x.getPixelForValue(from));
      const width = Math.round(x.getPixelForValue(at)) - left;
      last = at;
      if (percent === null || width === 0) continue;
      for (const [colour, part] of [["grid", 1], ["gpu", percent / 100]]) {
        context.fillStyle = theme.get(colour);
        context.fillRect(left, floor - height * part, width, height * part);
      }
    }
  }

  // `slack` is by how many seconds the pointer may miss an attempt.
  find(time, depth, slack) {
    const lane = this.lanes.findLast(({ top }) => top <= depth);
    const row = lane?.rows[Math.floor(depth - lane.top)] ?? [];
    const within = (margin) => row.find((a) => time >= a.start - margin && time <= a.end + margin);
    return { worker: lane?.worker, attempt: within(0) ?? within(slack) };
  }
}

// The attempts must be sorted by their starts. A running one's start is known only roughly.
function packRows(attempts) {
  const rows = [[]];
  for (const attempt of attempts) {
    const slack = attempt.outcome === "running" ? 0.1 : 0;
    const free = rows.find((row) => !(row.at(-1)?.end > attempt.start + slack));
    if (free) free.push(attempt);
    else rows.push([attempt]);
  }
  return rows;
}

function paintCross(context, x, y) {
  context.beginPath();
  for (const lean of [-3.5, 3.5]) {
    context.moveTo(x - 3.5, y - lean);
    context.lineTo(x + 3.5, y + lean);
  }
  context.lineCap = "round";
  for (const [width, colour] of [[5, "card"], [2, "failed"]]) {
    context.lineWidth = width;
    context.strokeStyle = theme.get(colour);
    context.stroke();
  }
}
