// What a reader would find wrong with the open page. Each probe gives a list of faults.
(() => {
  const texts = () => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const found = [];
    while (walker.nextNode()) {
      const range = document.createRange();
      range.selectNodeContents(walker.currentNode);
      const box = range.getBoundingClientRect();
      const words = walker.currentNode.data.trim();
      if (words && box.width) found.push({ element: walker.currentNode.parentElement, words, box });
    }
    return found;
  };

  const luminance = (colour) => {
    const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = colour.match(/[\d.]+/g).map((value) => linear(value / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };

  const background = (element) => {
    if (!element) return "rgb(255, 255, 255)";
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? background(element.parentElement) : colour;
  };

  const contrast = (element) => {
    const style = getComputedStyle(element);
    const colour = element instanceof SVGElement ? style.fill : style.color;
    const [dark, light] = [colour, background(element)].map(luminance).sort((a, b) => a - b);
    return (light + 0.05) / (dark + 0.05);
  };

  window.probes = {
    overflowing: () => {
      const outside = ({ element, box }) => {
        const frame = element.closest(".plot, .tiles > div, header, section, footer").getBoundingClientRect();
        return box.left < frame.left - 1 || box.right > frame.right + 1;
      };
      const page = document.documentElement;
      const faults = texts().filter(outside).map(({ words }) => words);
      return page.scrollWidth > page.clientWidth ? ["the page scrolls sideways", ...faults] : faults;
    },
    // WCAG 2 asks for 4.5 to 1 for text, and 3 to 1 for marks.
    faint: () => [
      ...texts().filter(({ element }) => contrast(element) < 4.5).map(({ words }) => words),
      ...[...document.querySelectorAll(".mark, .bar")].filter((mark) => contrast(mark) < 3).map((mark) => mark.outerHTML),
    ],
    isDark: () => luminance(background(document.querySelector("h1"))) < 0.1,
  };
})();
