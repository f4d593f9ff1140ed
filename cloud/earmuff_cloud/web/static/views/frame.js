// What every view has around it: the tabs, and whether the page can be believed.

import { link } from "../data/link.js";
import { isLive, isLoading, problem } from "../data/resources.js";
import { route } from "../data/route.js";
import { second, when } from "../format.js";
import { html, nothing } from "../screen.js";
import { brand, prose, segments } from "./parts.js";
import { signOutButton } from "./signin.js";

export function frame(content) {
  const cause = problem();
  const [text, look] = isLive() ? ["Live", "good"] : cause ? ["Not live", "bad"] : ["Connecting", ""];
  const inHistory = route().view === "history";
  const lastLive = link.problem && link.liveAt ? `Last live at ${when(link.liveAt, second)}.` : "";
  return html`
    <header>
      ${brand}
      ${segments("Views", [["Overview", "#/", !inHistory], ["History", "#/history", inHistory]])}
      <span id="link" class="pill ${look}" role="status">${text}</span>
      ${link.status?.viewer ? signOutButton() : nothing}
    </header>
    ${cause ? html`<p id="problem" class="banner" role="alert">${prose(cause)} ${lastLive}</p>` : nothing}
    <div id="view" aria-busy=${!content || isLoading()}>${content}</div>`;
}
