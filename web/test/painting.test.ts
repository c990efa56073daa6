// Painting a row, and pointing into it.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Row, StateInfo } from "../src/api/types";
import { contrast, inkOn, parseColor, WHITE } from "../src/draw/color";
import { fit } from "../src/draw/labels";
import { brushes } from "../src/draw/palette";
import { Raster } from "../src/draw/raster";
import { paintRow } from "../src/draw/row";
import { aim } from "../src/logic/row";
import { seeded } from "./random";

const [RUN, IRQ, WAIT, SLEEP] = [0, 1, 2, 3];
const states = [100, 100, 56, 14].map(
  (height, i) => ({ height, pattern: "solid", colors: [`#${i}0${i}0f0`, "#000000"] }) as StateInfo,
);
const palette = brushes(states, false, WHITE, null);
const view = { begin: 0, end: 100_000 };

/** Paints 100 CSS pixels. `height` counts a state's device pixels in one column. */
function paint(row: Row, ratio = 1) {
  const raster = new Raster(100 * ratio, 18 * ratio, ratio);
  const slots = paintRow(raster, palette, WHITE, [{ ...view, row }], view, 0, raster.height);
  const height = (state: number, x: number) =>
    raster.pixels.filter((pixel, i) => i % raster.width === x && pixel === palette[state]?.color).length;
  return { slots, height };
}

test("bars have their state's height", () => {
  const { height } = paint({
    track: 0,
    times: [-5e15, 30_000, 60_000, 5e15],
    states: [RUN, WAIT, SLEEP],
    values: [-1, -1, -1],
  });
  assert.deepEqual([height(RUN, 0), height(RUN, 30), height(WAIT, 30), height(SLEEP, 99)], [14, 0, 8, 2]);
});

test("every interval shows where it is, however brief", () => {
  const random = seeded(4);
  for (const ratio of [1, 1.5, 2]) {
    const times = [0];
    for (let time = 0; time < 90_000;) times.push((time += 1 + random(10 ** random(5))));
    const row = { track: 0, times, states: times.slice(1).map(() => random(4)), values: [] };
    const { height } = paint(row, ratio);
    row.states.forEach((state, i) => {
      const x = Math.floor((((times[i] ?? 0) + (times[i + 1] ?? 0)) / 2000) * ratio);
      assert.ok(height(state, x) > 0, `interval ${i} at ratio ${ratio}`);
    });
  }
});

test("every state of a bucket gets a pixel, within the row's bar", () => {
  const { height } = paint({
    track: 0,
    start: 0,
    step: 512,
    buckets: [20, -1, 0, 100, -1, 4, RUN, 252, IRQ, 1, WAIT, 1, SLEEP, 1],
  });
  assert.deepEqual(
    [RUN, IRQ, WAIT, SLEEP].map((state) => height(state, 30)),
    [11, 1, 1, 1],
  );
  assert.equal(height(RUN, 5), 0);
});

test("a mark is drawn, and takes nothing from the bar", () => {
  const { height } = paint({ track: 0, times: [0, 50_500, 50_500, 1e5], states: [SLEEP, IRQ, SLEEP], values: [] });
  assert.deepEqual([height(IRQ, 50), height(SLEEP, 50), height(IRQ, 55)], [5, 2, 0]);
});

test("a label spans brief interruptions, which get none of their own", () => {
  const times = Array.from({ length: 50 }, (_, i) => [i * 2000, i * 2000 + 1900]).flat();
  const row = (value: number) => ({
    track: 0,
    times,
    states: times.slice(1).map((_, i) => (i % 2 ? IRQ : RUN)),
    values: times.map((_, i) => (i % 2 ? 9 : value)),
  });
  assert.deepEqual(
    paint(row(7)).slots.map(({ state, value, left }) => [state, value, left]),
    [[RUN, 7, 0]],
  );
  assert.deepEqual(paint(row(-1)).slots, []);
});

test("the pointer prefers a sliver or a mark nearby to the sleep around it", () => {
  const row = { track: 0, times: [0, 500, 501, 800, 800, 1000], states: [SLEEP, RUN, SLEEP, IRQ, SLEEP], values: [] };
  const aims = [100, 495, 805].map((time) => aim(row, time, 10, states)).map(({ time, slack }) => [time, slack]);
  assert.deepEqual(aims, [
    [100, 0],
    [500, 0],
    [800, 1],
  ]);
});

test("labels are cut to fit, and read on any colour", () => {
  assert.deepEqual(
    [9, 6, 4].map((room) => fit("nanosleep", room, (text) => text.length)),
    ["nanosleep", "nanos…", ""],
  );
  const random = seeded(5);
  for (let i = 0; i < 500; i++) {
    const color = parseColor(
      `#${random(2 ** 24)
        .toString(16)
        .padStart(6, "0")}`,
    );
    assert.ok(contrast(color, inkOn(color)) >= 4.5);
  }
});
