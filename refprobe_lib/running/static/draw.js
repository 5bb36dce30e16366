// Draws each stored Vega-Lite spec, and again when the theme or the page's width changes.
document.addEventListener("DOMContentLoaded", () => {
  const NARROW = 520;
  const LETTER = 7; // pixels, about, in a 12-pixel label
  const REACH = 24; // how many pixels from a mark a finger may land

  // Labels fold onto more lines and are never cut, since two cut labels can look alike.
  const folding = (letters) => `(.{1,${letters}}(?= |$)|[^ ]{1,${letters}}) *`;
  const fold = (text, letters) => String(text).match(new RegExp(folding(letters), "g"))?.map((line) => line.trim()) ?? [""];
  const folded = (letters) => `slice(split(replace(datum.label + '', regexp('${folding(letters)}', 'g'), '$1\\n'), '\\n'), 0, -1)`;

  function fit(spec, width) {
    const narrow = width < NARROW;
    const letters = narrow ? 17 : 34;
    const config = (spec.config ??= {});
    const series = [];
    const rows = [];
    if (spec.usermeta?.fillsPage) spec.width = width;
    if (spec.facet?.field && narrow) spec.columns = 1;
    spec.autosize = { ...spec.autosize, resize: true }; // another option may need more room
    config.padding ??= { left: 2, top: 5, right: 14, bottom: 5 }; // room for the last tick's label
    const { datasets, ...drawn } = spec;
    JSON.stringify(drawn, (key, value) => {
      if (key === "color" && Array.isArray(value?.scale?.domain)) series.push(...value.scale.domain);
      if (key === "y" && Array.isArray(value?.sort)) rows.push(...value.sort);
      if (key === "x" && typeof value?.title === "string") value.title = fold(value.title, narrow ? 26 : 60);
      if (key === "y" && typeof value?.title === "string") value.title = fold(value.title, 36);
      return value;
    });
    const longest = (labels) => Math.max(8, ...labels.map((label) => String(label).length));
    const room = width - 30 - LETTER * Math.min(letters, longest(rows)); // a legend starts under the plot
    const entry = 30 + LETTER * longest(series);
    config.legend = { ...config.legend, columns: Math.max(1, Math.min(4, Math.floor(room / entry))), labelLimit: 0 };
    if (entry > room) {
      const fitting = Math.floor((room - 30) / LETTER);
      const below = 14 * (Math.max(...series.map((label) => fold(label, fitting).length), 1) - 1);
      config.legend.rowPadding = 2 + below; // Vega leaves room for one line an entry
      config.padding.bottom += below;
      JSON.stringify(drawn, (key, value) => {
        if (["color", "shape", "strokeDash"].includes(key) && value?.field && value.legend !== null) {
          value.legend = { labelExpr: folded(fitting), ...value.legend };
        }
        return value;
      });
    }
    config.axisYDiscrete = {
      labelExpr: folded(letters),
      labelFontSize: narrow ? 11 : 12,
      labelLineHeight: 12,
      labelLimit: 0,
      labelOffset: { expr: `-6 * (length(${folded(letters)}) - 1)` },
      ...config.axisYDiscrete,
    };
    if (spec.height?.step) spec.height.step = Math.max(spec.height.step, ...rows.map((row) => 4 + 12 * fold(row, letters).length));
    // Vega does not centre labels whose angle is an expression, so the page's width settles it.
    for (const layer of spec.layer ?? []) {
      const axis = layer.encoding?.x?.axis;
      if (axis?.labelAngle?.expr) axis.labelAngle = narrow ? 270 : 0;
    }
    config.axisQuantitative = { labelSeparation: 4, ...config.axisQuantitative, ...(narrow && { tickCount: 4 }) };
    return spec;
  }

  // Panels cannot follow the page's width by themselves. They narrow, then shrink a little, then scroll.
  async function squeeze(figure) {
    const { view, vgSpec } = figure.result;
    await view.resize().runAsync();
    const svg = figure.querySelector("svg.marks");
    const excess = () => svg.width.baseVal.value - figure.clientWidth;
    const panel = vgSpec.signals?.map((signal) => signal.name).find((name) => /^child_?width$/i.test(name));
    if (panel && excess() > 0) {
      const panels = [...svg.querySelectorAll(".role-scope > g")];
      const columns = new Set(panels.map((group) => Math.round(group.getCTM().e))).size || 1;
      await view.signal(panel, Math.max(110, view.signal(panel) - excess() / columns)).runAsync();
      await view.resize().runAsync();
    }
    svg.classList.toggle("shrunk", excess() > 0 && excess() < 0.4 * figure.clientWidth);
  }

  const specOf = (figure) => JSON.parse(figure.querySelector("script").textContent);
  const menusOf = (element) => [...element.querySelectorAll("select")];

  async function embed(element, spec, choices, options) {
    const result = await vegaEmbed(element, spec, { renderer: "svg", actions: false, ...options });
    menusOf(element).forEach((menu, place) => {
      menu.autocomplete = "off"; // or Back would restore the menu and not the chart
      if (place in choices && menu.selectedIndex !== choices[place]) {
        menu.selectedIndex = choices[place];
        menu.dispatchEvent(new Event("change"));
      }
    });
    await result.view.runAsync();
    return result;
  }

  function formatTooltip(value, escape) {
    if (typeof value !== "object") return escape(value);
    const known = Object.entries(value).filter(([, cell]) => !["null", "NaN", "undefined"].includes(String(cell)));
    const rows = known.map(([key, cell]) => `<tr><td class="key">${escape(key)}</td><td class="value">${escape(cell)}</td></tr>`);
    return `<table>${rows.join("")}</table>`;
  }

  async function draw(figure) {
    const dark = document.documentElement.dataset.theme === "dark";
    const look = `${dark} ${figure.clientWidth}`;
    if (!figure.clientWidth || look === figure.look) return;
    figure.look = look;
    const choices = menusOf(figure).map((menu) => menu.selectedIndex);
    const tooltip = { theme: dark ? "dark" : "light", formatTooltip };
    figure.result?.finalize();
    figure.result = await embed(figure.querySelector(".drawing"), fit(specOf(figure), figure.clientWidth), choices, { tooltip });
    await squeeze(figure);
    figure.dataset.drawn = look;
  }

  // A picture leaves the page behind, so it is drawn anew, on white, with its title and the chosen options.
  async function save(figure, format) {
    const [title, subtitle] = ["strong", "span"].map((tag) => figure.querySelector(`figcaption ${tag}`)?.textContent);
    const menus = menusOf(figure);
    const chosen = menus.map((menu) => `${menu.previousElementSibling.textContent.trim()}: ${menu.selectedOptions[0].text}`);
    const spec = fit(JSON.parse(JSON.stringify(specOf(figure)).replaceAll('"currentColor"', '"#222832"')), 720);
    const below = [subtitle, chosen.join(". ")].filter(Boolean).flatMap((line) => fold(line, 95));
    Object.assign(spec, { background: "white", padding: 12, title: { text: fold(title ?? "", 72), subtitle: below } });
    const result = await embed(document.createElement("div"), spec, menus.map((menu) => menu.selectedIndex));
    const link = document.createElement("a");
    link.href = await result.view.toImageURL(format, format === "png" ? 2 : 1);
    link.download = `${(title ?? "chart").replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60)}.${format}`;
    link.click();
    result.finalize();
  }

  // A finger cannot hover, so a tap shows the values of the nearest mark, and a tap elsewhere hides them.
  document.addEventListener("click", (event) => {
    const figure = event.target.closest?.("svg.marks")?.closest("figure.chart");
    let [nearest, least] = [null, REACH];
    for (const mark of figure?.querySelectorAll(".role-mark > *") ?? []) {
      const box = mark.getBoundingClientRect();
      const gap = (at, from, to) => Math.max(from - at, 0, at - to);
      const distance = Math.hypot(gap(event.clientX, box.left, box.right), gap(event.clientY, box.top, box.bottom));
      if (mark.__data__?.tooltip && distance <= least) [nearest, least] = [mark.__data__, distance];
    }
    if (nearest) figure.result.view.tooltip()(null, event, nearest, nearest.tooltip);
    else document.getElementById("vg-tooltip-element")?.classList.remove("visible");
  });

  for (const figure of document.querySelectorAll("figure.chart")) {
    let queue = Promise.resolve();
    const later = (work) => () => (queue = queue.then(() => work(figure)).catch(console.error));
    new ResizeObserver(later(draw)).observe(figure);
    new MutationObserver(later(draw)).observe(document.documentElement, { attributeFilter: ["data-theme"] });
    figure.addEventListener("change", later(squeeze));
    const buttons = figure.appendChild(Object.assign(document.createElement("div"), { className: "save" }));
    for (const format of ["png", "svg"]) {
      const button = { textContent: `Save as ${format.toUpperCase()}`, onclick: later(() => save(figure, format)) };
      buttons.append(Object.assign(document.createElement("button"), button));
    }
  }
});
