// Draws each stored Vega-Lite spec, and again when the theme or the page's width changes.
document.addEventListener("DOMContentLoaded", () => {
  const NARROW = 520;
  const LETTER = 6.6; // pixels, about, in a 12-pixel label

  // On a phone, labels fold onto several lines, and legends and panels onto fewer columns.
  function fit(spec, width) {
    if (spec.usermeta?.fillsPage) spec.width = width;
    const config = (spec.config ??= {});
    config.padding ??= { left: 2, top: 5, right: 14, bottom: 5 }; // room for the last tick's label
    const labels = [];
    JSON.stringify(spec, (key, value) => {
      if (key === "color" && Array.isArray(value?.scale?.domain)) labels.push(...value.scale.domain);
      if (key === "x" && typeof value?.title === "string" && width < NARROW) {
        value.title = value.title.match(/(.{1,30}|\S+)(?= |$)/g)?.map((line) => line.trim());
      }
      return value;
    });
    const entry = 30 + LETTER * Math.max(12, ...labels.map((label) => String(label).length));
    const room = width < NARROW ? width - 110 : width - 200;
    config.legend = { ...config.legend, columns: Math.max(1, Math.min(4, Math.floor(room / entry))), labelLimit: room - 20 };
    if (width < NARROW) {
      if (spec.facet?.field) spec.columns = 1;
      const folded = "split(replace(datum.label + '', regexp('(.{1,18}|[^ ]+)( +|$)', 'g'), '$1\\n'), '\\n')";
      config.axisYDiscrete = {
        labelExpr: `slice(${folded}, 0, -1)`,
        labelFontSize: 11,
        labelLineHeight: 11,
        labelLimit: 130,
        labelOffset: { expr: `-5.5 * (length(${folded}) - 2)` },
        ...config.axisYDiscrete,
      };
      config.axisQuantitative = { ...config.axisQuantitative, tickCount: 4 };
    }
    return spec;
  }

  // Panels cannot follow the page's width by themselves. They narrow, then shrink a little, then scroll.
  async function squeeze(figure, width) {
    const { view, vgSpec } = figure.result;
    const svg = figure.querySelector("svg.marks");
    const excess = () => svg.width.baseVal.value - width;
    const panel = vgSpec.signals?.map((signal) => signal.name).find((name) => /^child_?width$/i.test(name));
    if (panel && excess() > 0) {
      const panels = [...svg.querySelectorAll(".role-scope > g")];
      const columns = new Set(panels.map((group) => Math.round(group.getCTM().e))).size || 1;
      await view.signal(panel, Math.max(110, view.signal(panel) - excess() / columns)).runAsync();
      await view.resize().runAsync();
    }
    svg.classList.toggle("shrunk", excess() > 0 && excess() < 0.4 * width);
  }

  async function draw(figure) {
    const dark = document.documentElement.dataset.theme === "dark";
    const width = figure.clientWidth;
    const look = `${dark} ${width}`;
    if (!width || look === figure.look) return;
    figure.look = look;
    const spec = fit(JSON.parse(figure.querySelector("script").textContent), width);
    // What the reader has chosen survives the redrawing.
    for (const param of spec.params ?? []) {
      if (figure.result && param.bind && !param.select) param.value = figure.result.view.signal(param.name);
    }
    figure.result?.finalize();
    figure.result = await vegaEmbed(figure.querySelector(".drawing"), spec, {
      renderer: "svg",
      tooltip: { theme: dark ? "dark" : "light" },
      actions: { export: true, source: false, compiled: false, editor: false },
    });
    await squeeze(figure, width);
    figure.dataset.drawn = look;
  }

  for (const figure of document.querySelectorAll("figure.chart")) {
    let queue = Promise.resolve();
    const redraw = () => (queue = queue.then(() => draw(figure)).catch(console.error));
    new ResizeObserver(redraw).observe(figure);
    new MutationObserver(redraw).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  }
});
