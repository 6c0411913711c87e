"""How readable a page's text is, as a browser draws it."""

CONTRAST = """(page = document) => {
  const style = (e) => page.defaultView.getComputedStyle(e);
  const canvas = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const light = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const pixel = [...canvas.getImageData(0, 0, 1, 1).data];
    const [r, g, b] = pixel.map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => {
    const colour = style(e).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : light(colour);
  };
  const hasText = (e) => [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  const contrast = (e) => Math.exp(Math.abs(Math.log(light(style(e).color) / behind(e))));
  const texts = [...page.querySelectorAll("body *")].filter(hasText);
  return {contrast: Math.min(...texts.map(contrast)), background: behind(page.body)};
}"""
"""A JavaScript function: the least contrast of any text, and the lightness of the page."""
