import { useState } from "react";
import { api, ok } from "../api/client";
import type { Schemas } from "../api/types";
import { useStored } from "../lib/stored";
import { me } from "../live/me";
import { Button } from "../ui/Button";
import { attempt, toast } from "../ui/toast";
import { Setting } from "./parts";

async function subscribe() {
  const { publicKey } = await ok(api.GET("/push"));
  const { pushManager } = await navigator.serviceWorker.ready;
  // One made for another key, as before a restore, would block a new one.
  await (await pushManager.getSubscription())?.unsubscribe();
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
  await ok(api.PUT("/push", { body: subscription.toJSON() as Schemas["PushSubscription"] }));
}

async function test() {
  const { notice, problems } = await ok(api.POST("/notices/test"));
  if (!me.use.getState()?.device?.push) (await navigator.serviceWorker.ready).active?.postMessage(notice);
  if (problems.length > 0) throw new Error(problems.join("\n"));
}

export function Notifications() {
  const [wanted, setWanted] = useStored("notify", false);
  const [permission, setPermission] = useState(window.Notification?.permission);
  const pushed = me.use((value) => value?.device?.push);
  const possible = permission && "serviceWorker" in navigator;
  const on = permission === "granted" && (wanted || pushed);

  async function turnOn() {
    const answer = await Notification.requestPermission();
    setPermission(answer);
    if (answer !== "granted") return;
    setWanted(true);
    await subscribe().catch((error: Error) =>
      toast(`Notices will come only while Drover is open, since Web Push failed: ${error.message}`, { failed: true }),
    );
    await me.load();
  }
  async function turnOff() {
    setWanted(undefined);
    await attempt(ok(api.DELETE("/push")));
    await me.load();
  }

  let hint = "When a thread needs you or has finished";
  if (on) hint = pushed ? "On, also while Drover is closed" : "On, while Drover is open";
  if (permission === "denied") hint = "Blocked in this browser's settings for the site";
  if (!possible) hint = "They need HTTPS or localhost, and on an iPhone the app added to the Home Screen";
  return (
    <Setting title="Notifications" hint={hint}>
      <div className="flex gap-1.5">
        {on && <Button onClick={() => attempt(test())}>Send a test</Button>}
        <Button disabled={!possible || permission === "denied"} onClick={on ? turnOff : turnOn}>
          {on ? "Turn off" : "Turn on"}
        </Button>
      </div>
    </Setting>
  );
}
