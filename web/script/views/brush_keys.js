// The keyboard's way to the brushes of the parallel coordinates: a tab stop over each axis.

const BANDS_OF_A_RANGE = 20;

// Returns the parts of an axis that keys select, from the bottom, as pairs of positions.
function bandsOf({ scale, hasGaps }) {
  const count = scale.levels?.length ?? BANDS_OF_A_RANGE;
  const bands = Array.from({ length: count }, (_, i) => [i / count, (i + 1) / count]);
  return hasGaps ? [NONE_SPAN, ...bands] : bands;
}

class BrushKeys {
  element = el("div.axes");
  stops = new Map(); // by an axis's key

  constructor({ selection }) {
    this.selection = selection;
  }

  show(axes) {
    this.axes = axes;
    const stops = axes.map((axis) => {
      if (!this.stops.has(axis.key)) this.stops.set(axis.key, this.makeStop(axis));
      const stop = this.stops.get(axis.key);
      stop.style.left = `${axis.x}px`;
      stop.ariaValueText = String(this.selection.brushes.get(axis.key) ?? "all");
      return stop;
    });
    const { children } = this.element;
    if (stops.length !== children.length || stops.some((stop, i) => stop !== children[i]))
      fill(this.element, stops);
  }

  makeStop({ key, name }) {
    const move = (bands) => (event) => this.move(key, bands, event.shiftKey);
    const clear = () => this.selection.brush(key, null);
    const onkeydown = keyListener({
      ArrowUp: move(1),
      ArrowDown: move(-1),
      Home: move(Infinity),
      End: move(-Infinity),
      Delete: clear,
      Backspace: clear,
    });
    return el("div", { tabIndex: 0, role: "slider", "aria-orientation": "vertical", onkeydown,
      "aria-label": `Filter by ${name}`, onblur: () => address.endGesture() });
  }

  // Like a selection of text, a brush has an `anchor` band and a `head` band, and extending moves
  // only the head. Without a brush, a key enters the axis from the end that it points away from.
  move(key, steps, isExtending) {
    const axis = this.axes.find((each) => each.key === key);
    const bands = bandsOf(axis);
    const last = bands.length - 1;
    let [anchor, head] = this.endsOf(axis, bands, steps > 0) ?? [];
    if (head === undefined) {
      anchor = head = clamp((steps > 0 ? -1 : last + 1) + steps, 0, last);
    } else if (isExtending) {
      head = clamp(head + steps, 0, last);
    } else {
      const shift = clamp(steps, -Math.min(anchor, head), last - Math.max(anchor, head));
      [anchor, head] = [anchor + shift, head + shift];
    }
    const [low, high] = [bands[Math.min(anchor, head)][0], bands[Math.max(anchor, head)][1]];
    this.latest = { brush: Brush.between(axis.scale, low, high), ends: [anchor, head] };
    this.selection.brush(key, this.latest.brush, { gesture: `brush ${key}` });
  }

  // Returns the anchor and the head of the axis's brush, or undefined if it has none.
  endsOf(axis, bands, isRising) {
    const brush = this.selection.brushes.get(axis.key);
    if (brush && brush === this.latest?.brush) return this.latest.ends;
    const span = brush?.spanOn(axis.scale);
    const ends = span?.map((end) => Math.max(bands.findIndex(([, high]) => end <= high), 0));
    return isRising ? ends : ends?.reverse();
  }
}
