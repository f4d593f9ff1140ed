// Chooses the view that the address asks for.

import { followCloud, link } from "./data/link.js";
import { drawing } from "./data/resources.js";
import { route } from "./data/route.js";
import { html, redraw, show } from "./screen.js";
import { auditCard } from "./views/audit.js";
import { countsCard } from "./views/counts.js";
import { chosenDevice, devicesCard } from "./views/devices.js";
import { feedCard } from "./views/feed.js";
import { frame } from "./views/frame.js";
import { history } from "./views/history.js";
import { nightCard } from "./views/night.js";
import { receiversCard } from "./views/receivers.js";
import { signIn } from "./views/signin.js";

function overview() {
  const device = chosenDevice();
  return html`<main class="overview">
    <div class="column">${nightCard()}${devicesCard()}${countsCard(device)}</div>
    <div class="column">${feedCard(device)}${receiversCard()}${auditCard()}</div>
  </main>`;
}

function page() {
  if (link.refusal) return signIn();
  return frame(link.status && (route().view === "history" ? history() : overview()));
}

addEventListener("hashchange", ({ oldURL }) => {
  const before = route(new URL(oldURL).hash);
  if (before.view !== route().view || before.page !== route().page) scrollTo(0, 0);
  redraw();
});
document.getElementById("unloaded").remove();
show(() => drawing(page));
followCloud();
