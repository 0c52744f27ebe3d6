// The entry point: the navigation bar, and routing. An address without the name of a run is the
// list of runs.

const LOGO = "M4 6l6 6-6 6M13 6l6 6-6 6";
const MOON = "M20.5 14.5A9 9 0 1 1 9.5 3.5a8 8 0 0 0 11 11z";

const app = {
  start() {
    const report = document.getElementById("report");
    this.source = report ? new ReportSource(JSON.parse(report.textContent)) : new LiveSource();
    this.breadcrumb = el("span.breadcrumb");
    this.slot = el("div");
    const home = el(report ? "span.brand" : "a.brand", report ? {} : { href: "#" },
      icon(LOGO), "drover");
    const mode = report && `Report of ${formatTime(this.source.data.made_ms)}`;
    const toggle = { id: "theme", title: "Light or dark", "aria-label": "Light or dark" };
    const bar = el("nav", {}, home, this.breadcrumb, el("span.hint", {}, mode),
      el("button.icon", { ...toggle, onclick: () => theme.toggle() }, icon(MOON)));
    document.body.append(bar, this.slot, tooltip.element);
    document.head.append(el("link", { rel: "icon", href: favicon() }));
    theme.onChange = () => this.page?.invalidate("data");
    theme.start();
    addEventListener("hashchange", () => this.follow());
    addEventListener("scroll", () => tooltip.hide());
    this.open();
  },

  get runName() {
    return this.source.name ?? address.read().name;
  },

  follow() {
    address.abandonGesture();
    if (this.page.run?.name === this.runName) this.page.selection.restore();
    else this.open();
  },

  // Leaving a page aborts its requests, so that a run that never answers holds no connection.
  open() {
    this.pageAbort?.abort();
    this.pageAbort = new AbortController();
    const { signal } = this.pageAbort;
    const name = this.runName;
    this.page = name ? new RunPage(this.source, name, signal, () => this.open())
      : new RunListPage(this.source, signal);
    document.title = name ? `${name} · drover` : "drover";
    const back = this.source.isLive && el("a", { href: "#" }, "Runs");
    fill(this.breadcrumb, name && [back, el("b", {}, name)]);
    fill(this.slot, this.page.element);
    tooltip.hide();
  },
};

function favicon() {
  const picture = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-3 -3 30 30">
    <rect x="-3" y="-3" width="30" height="30" rx="7" fill="#4f46e5"/>
    <path d="${LOGO}" fill="none" stroke="#fff" stroke-width="3"/></svg>`;
  return `data:image/svg+xml,${encodeURIComponent(picture)}`;
}

app.start();
