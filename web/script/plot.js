// A chart in the page's style. Chart.js draws the axes and the lines. Marks that come in thousands
// are painted straight onto its canvas, since Chart.js keeps an object for each point.

class Plot {
  // `paint` is called with the canvas's context and the two scales, before the lines are drawn.
  // `paintOverlay` is called likewise for a canvas above the lines, which is quick to paint again.
  constructor({ signal }, description, paint = () => {}, paintOverlay = null) {
    this.canvas = el("canvas", { role: "img", "aria-label": description });
    this.overlay = paintOverlay && el("canvas.overlay", { "aria-hidden": true });
    this.element = el("div.plot", {}, this.canvas, this.overlay);
    this.paint = paint;
    this.paintOverlay = paintOverlay;
    this.destroy = () => {
      signal.removeEventListener("abort", this.destroy);
      this.chart?.destroy();
      this.chart = null;
    };
    signal.addEventListener("abort", this.destroy);
  }

  // Each axis has `min` and `max`, and may have the other options of axisOptions().
  show(x, y, datasets) {
    this.chart ??= this.makeChart();
    this.chart.options.scales = { x: axisOptions(x, false), y: axisOptions(y, true) };
    this.showLines(datasets);
  }

  showLines(datasets) {
    this.chart.data.datasets = datasets;
    this.chart.update();
  }

  repaint() {
    this.chart?.draw();
  }

  repaintOverlay() {
    if (!this.overlay || !this.chart?.scales.x) return;
    const { width, height, scales } = this.chart;
    const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (this.overlay.width !== size[0] || this.overlay.height !== size[1])
      [this.overlay.width, this.overlay.height] = size;
    const context = this.overlay.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${theme.get("font")}`;
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    this.paintOverlay(context, scales.x, scales.y);
  }

  // Shades what the pointer drags across, and then gives `onRange` the values at its two ends.
  onDragAcross(onRange) {
    const band = this.element.appendChild(el("div.band", { hidden: true }));
    this.canvas.addEventListener("pointerdown", (press) => {
      if (press.button !== 0) return;
      const { x } = this.chart.scales;
      let ends;
      const onMove = (event) => {
        ends = extent([press, event].map(({ offsetX }) => clamp(offsetX, x.left, x.right)));
        Object.assign(band.style, { left: `${ends.min}px`, width: `${ends.max - ends.min}px` });
        band.hidden = false;
      };
      followDrag(press, onMove, (hasMoved) => {
        band.hidden = true;
        if (hasMoved && ends.max - ends.min >= 4)
          onRange(x.getValueForPixel(ends.min), x.getValueForPixel(ends.max));
      });
    });
  }

  makeChart() {
    Chart.defaults.font.family = theme.get("font");
    Chart.defaults.font.size = 11;
    const beforeDatasetsDraw = ({ ctx, scales }) => {
      ctx.save();
      if (scales.x) this.paint(ctx, scales.x, scales.y);
      ctx.restore();
    };
    return new Chart(this.canvas, {
      type: "line",
      plugins: [{ id: "paint", beforeDatasetsDraw, afterDraw: () => this.repaintOverlay() }],
      options: {
        animation: false,
        events: [],
        maintainAspectRatio: false,
        parsing: false,
        layout: { autoPadding: false, padding: { top: 6, right: 18 } },
        elements: { point: { radius: 0 }, line: { borderJoinStyle: "round" } },
        plugins: { legend: { display: false }, tooltip: { enabled: false } },
      },
    });
  }

  // Returns the mark closest to the pointer, or null if none is near. `at` gives a mark's {x, y}.
  nearest(event, marks, at) {
    const { x, y } = this.chart.scales;
    let [best, least] = [null, 20];
    for (const mark of marks) {
      const point = at(mark);
      const across = x.getPixelForValue(point.x) - event.offsetX;
      if (Math.abs(across) > least) continue;
      const distance = Math.hypot(across, y.getPixelForValue(point.y) - event.offsetY);
      if (distance < least) [best, least] = [mark, distance];
    }
    return best;
  }
}

function axisOptions({ min, max, isLog, title, ticks, label, width, hidesGrid }, isVertical) {
  const color = theme.get("muted");
  const choose = ticks ?? (isLog ? logTicks : linearTicks);
  let format;
  return {
    type: isLog ? "logarithmic" : "linear",
    min,
    max,
    title: { display: Boolean(title), text: title, color, padding: 0 },
    grid: { display: !hidesGrid, color: theme.get("grid"), drawBorder: false, drawTicks: false },
    ticks: {
      color,
      padding: 8,
      maxRotation: 0,
      autoSkip: false,
      callback: label ?? ((value) => format(value)),
    },
    afterBuildTicks(scale) {
      const count = isVertical ? scale.chart.height / 36 : scale.chart.width / 70;
      const values = choose(min, max, Math.max(count, 3));
      format = isLog && max > min * 1e4 ? formatRoughly : formatAmong(values);
      scale.ticks = values.map((value) => ({ value }));
    },
    afterFit(scale) {
      if (width) scale.width = width;
      if (!isVertical) scale.paddingLeft = scale.paddingRight = 0;
    },
  };
}

const wholeTicks = (min, max, count) => linearTicks(min, max, count).filter(Number.isInteger);

// Groups shapes by colour, since changing a canvas's colour is slow.
class ShapesByColour {
  groups = new Map();

  add(colour, shape) {
    if (!this.groups.has(colour)) this.groups.set(colour, []);
    this.groups.get(colour).push(shape);
  }

  paint(context, draw) {
    for (const [colour, shapes] of this.groups) {
      context.fillStyle = colour;
      shapes.forEach(draw);
    }
  }
}

const colourOf = (task) => (task.hasValue ? theme.ramp(task.percentile) : theme.get("faint"));
