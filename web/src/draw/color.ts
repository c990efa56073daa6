/**
 * An opaque colour as `ImageData` holds it on a little-endian machine: red in the lowest byte.
 * Signed, it is a small integer, which engines pass without allocating.
 */
export type Pixel = number;

export const WHITE: Pixel = 0xffffffff | 0;
export const BLACK: Pixel = 0xff000000 | 0;

/** From `#rrggbb` or `#rgb`. */
export function parseColor(text: string): Pixel {
  const digits = text.trim().slice(1);
  const rgb = parseInt(digits.length === 3 ? digits.replace(/./g, "$&$&") : digits, 16);
  return BLACK | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

export function toCss(pixel: Pixel): string {
  return `rgb(${pixel & 0xff} ${(pixel >> 8) & 0xff} ${(pixel >> 16) & 0xff})`;
}

/** `from`, moved the share `amount` of the way to `to`. */
export function mix(from: Pixel, to: Pixel, amount: number): Pixel {
  const weight = Math.round(amount * 256);
  const redBlue = (((from & 0xff00ff) * (256 - weight) + (to & 0xff00ff) * weight) >>> 8) & 0xff00ff;
  const green = (((from & 0xff00) * (256 - weight) + (to & 0xff00) * weight) >>> 8) & 0xff00;
  return BLACK | redBlue | green;
}

function luminance(pixel: Pixel): number {
  const linear = (shift: number) => {
    const value = ((pixel >> shift) & 0xff) / 255;
    return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
  };
  return 0.2126 * linear(0) + 0.7152 * linear(8) + 0.0722 * linear(16);
}

/** WCAG's contrast ratio. */
export function contrast(a: Pixel, b: Pixel): number {
  const [first, second] = [luminance(a) + 0.05, luminance(b) + 0.05];
  return Math.max(first / second, second / first);
}

/** Black or white, whichever reads better on `ground`. */
export function inkOn(ground: Pixel): Pixel {
  return contrast(ground, WHITE) >= contrast(ground, BLACK) ? WHITE : BLACK;
}
