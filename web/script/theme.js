// The light and dark themes. The page follows the system's setting until the user chooses.
// style/theme.css has the colours.

const theme = {
  onChange: () => {},
  colours: new Map(),

  start() {
    const dark = matchMedia("(prefers-color-scheme: dark)");
    const follow = () => this.apply(this.storedChoice() ?? (dark.matches ? "dark" : "light"));
    dark.addEventListener("change", follow);
    follow();
  },

  // A page in a sandboxed frame may not use storage.
  storedChoice(choice) {
    try {
      if (choice) localStorage.setItem("drover-theme", choice);
      return localStorage.getItem("drover-theme");
    } catch {
      return null;
    }
  },

  toggle() {
    const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    this.storedChoice(other);
    this.apply(other);
  },

  apply(name) {
    document.documentElement.dataset.theme = name;
    this.colours.clear();
    this.onChange();
  },

  // Returns the value of a CSS variable, which a canvas cannot use directly.
  get(name) {
    if (!this.colours.has(name)) {
      const style = getComputedStyle(document.documentElement);
      this.colours.set(name, style.getPropertyValue(`--${name}`).trim());
    }
    return this.colours.get(name);
  },

  // Returns the colour for a percentile, from 0 for the worst task to 1 for the best. There are
  // only a few distinct colours, so that shapes can be drawn in bulk.
  ramp(percentile) {
    if (!this.colours.has("ramp steps")) {
      const stops = this.get("ramp").split(/,\s*/).map((stop) => Chart.helpers.color(stop));
      const steps = stops.slice(1).flatMap((stop, i) =>
        [0.2, 0.4, 0.6, 0.8, 1].map((part) => stop.clone().mix(stops[i], part).hexString()));
      this.colours.set("ramp steps", steps);
    }
    const steps = this.colours.get("ramp steps");
    return steps[Math.round(percentile * (steps.length - 1))];
  },
};
