// A chart in the page's style. Chart.js draws the axes and the lines. Marks that come in thousands
// are painted straight onto its canvas, since Chart.js keeps an object for each point.

class Plot {
  // `paint` is called with the canvas's context and the two scales, before the lines are drawn.
  constructor({ signal }, description, paint = () => {}) {
    this.canvas = el("canvas", { role: "img", "aria-label": description });
    this.element = el("div.plot", {}, this.canvas);
    this.paint = paint;
    signal.addEventListener("abort", () => this.chart?.destroy());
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
      plugins: [{ id: "paint", beforeDatasetsDraw }],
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
      callback: label ?? ((value) => formatNumber(value, 6)),
    },
    afterBuildTicks(scale) {
      const count = isVertical ? scale.chart.height / 36 : scale.chart.width / 70;
      scale.ticks = choose(min, max, Math.max(count, 2)).map((value) => ({ value }));
    },
    afterFit(scale) {
      if (width) scale.width = width;
      if (!isVertical) scale.paddingLeft = scale.paddingRight = 0;
    },
  };
}

// Returns an axis that covers the numbers with a small margin.
function axisAround(numbers, isLog) {
  const { min, max } = extent(numbers);
  if (isLog && min > 0) {
    const margin = (max / min) ** 0.04;
    return { isLog, min: min / (margin > 1 ? margin : 2), max: max * (margin > 1 ? margin : 2) };
  }
  const margin = (max - min) * 0.04 || Math.abs(max) * 0.1 || 1;
  return { min: clamp(min - margin, -1e300, 1e299), max: clamp(max + margin, -1e299, 1e300) };
}

const wholeTicks = (min, max, count) => linearTicks(min, max, count).filter(Number.isInteger);

// The "zoom" and "log" buttons of a metric's axis. The axis is logarithmic if that suits the
// numbers, until the user chooses.
class AxisSwitches {
  choices = {};

  constructor(run, onChange) {
    this.run = run;
    const make = (name, title) => {
      const onclick = ({ target }) => {
        this.choices[name] = target.getAttribute("aria-pressed") !== "true";
        onChange();
      };
      return el("button.chip", { title, onclick }, name);
    };
    this.zoom = make("zoom", "Show only the better half of the values");
    this.log = make("log", "Use a logarithmic scale");
    this.elements = [this.zoom, this.log];
  }

  axisFor(all) {
    const sorted = this.choices.zoom && [...Float64Array.from(all).sort()];
    const half = Math.ceil(all.length / 2);
    const numbers = sorted ? sorted.slice(...(this.run.maximizes ? [-half] : [0, half])) : all;
    this.log.disabled = !(extent(numbers).min > 0);
    const isLog = !this.log.disabled && (this.choices.log ?? wantsLogScale(numbers));
    this.zoom.setAttribute("aria-pressed", Boolean(sorted));
    this.log.setAttribute("aria-pressed", isLog);
    return axisAround(numbers, isLog);
  }
}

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
