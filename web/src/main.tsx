import { effect, untracked } from "@preact/signals";
import { render } from "preact";
import { broker, isOwner, stayConnected } from "./state/broker";
import { keepCounting } from "./state/counts";
import { keepPeopleInformed } from "./state/notifications";
import { sendLeftovers } from "./state/outbox";
import { go, pathOf, shownId } from "./state/route";
import { sessions, watchSessions } from "./state/sessions";
import { followTheAddress } from "./state/shown";
import { App } from "./views/App";
import "./styles/index.css";

stayConnected();
watchSessions("latest");
followTheAddress();
keepCounting();

const stopWaiting = effect(() => {
  if (!broker.admission.value) return;
  stopWaiting();
  untracked(sendLeftovers);
  untracked(keepPeopleInformed);
});

// A link is for one session, so its guest has no list to choose from.
effect(() => {
  const [only] = sessions.value.keys();
  if (only !== undefined && !isOwner.value && shownId.value !== only) go(pathOf(only), "replaceState");
});

render(<App />, document.body);
