// The latest events, with what has just arrived on top.

import { byId, el, empty, fill } from "./dom.js";
import { day, duration, hue, pretty, second } from "./format.js";

function row(event) {
  const start = new Date(event.start);
  const lasted = duration((new Date(event.end) - start) / 1000);
  return el(
    event.ongoing ? "li.event.ongoing" : "li.event",
    { title: `Score ${event.score.toFixed(2)}`, vars: { hue: hue(event.label) } },
    el("span.dot", {}),
    el("div.who", {}, el("strong", {}, pretty(event.label)), el("span.muted", {}, event.device)),
    el(
      "div.when", {},
      el("time", { dateTime: event.start }, second(start)),
      el("span.muted", {}, event.ongoing ? `now · ${lasted}` : lasted),
    ),
  );
}

export function drawFeed({ events }) {
  const days = events.map((event) => day(new Date(event.start)));
  const rows = events.flatMap((event, i) => [
    days[i] !== days[i - 1] && el("li.day", {}, days[i]),
    row(event),
  ]);
  const hint = "A bark, a knock or an alarm appears here as it happens. Speech is not an event.";
  byId("export").hidden = !events.length;
  fill(byId("feed"), events.length ? rows : el("li", {}, empty("Nothing heard yet", hint)));
}
