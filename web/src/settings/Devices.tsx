import { QrCode } from "lucide-react";
import { useState } from "react";
import { api, byId, ok } from "../api/client";
import type { Schemas } from "../api/types";
import { Rows } from "../home/ThreadRow";
import { moment } from "../lib/format";
import { check } from "../live/feed";
import { me } from "../live/me";
import { useRead } from "../live/useRead";
import { Section } from "../shell/Header";
import { Button } from "../ui/Button";
import { Note, Segments } from "../ui/bits";
import { Copy } from "../ui/Copy";
import { Dialog } from "../ui/Dialog";
import { attempt } from "../ui/toast";
import { type ConfigProps, Setting, TextSetting } from "./parts";

export const signOut = () => attempt(ok(api.DELETE("/me"))).then(check);

function Code({ rows }: { rows: string[] }) {
  const dots = rows.flatMap((row, y) => [...row].map((dot, x) => (dot === "1" ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg
      role="img"
      aria-label="QR code of the link"
      viewBox={`-3 -3 ${rows.length + 6} ${rows.length + 6}`}
      shapeRendering="crispEdges"
      className="size-full bg-[#fff]"
    >
      <path d={dots.join("")} />
    </svg>
  );
}

function Pair({ onClose }: { onClose(): void }) {
  const [access, setAccess] = useState<Schemas["Device"]["access"]>("full");
  const { data: link, error } = useRead(access, () => ok(api.POST("/links", { body: { access } })));
  return (
    <Dialog title="Pair a device" onClose={onClose}>
      <div className="self-center">
        <Segments
          label="Access"
          value={access}
          options={[
            ["full", "Full access"],
            ["read", "Read only"],
          ]}
          onChange={setAccess}
        />
      </div>
      <div className="size-52 shrink-0 self-center overflow-hidden rounded-lg border">
        {link && <Code rows={link.qr} />}
      </div>
      <div className="flex items-center gap-1">
        <input
          aria-label="Sign-in link"
          readOnly
          value={link?.url ?? ""}
          onFocus={({ target }) => target.select()}
          className="field text-muted"
        />
        <Copy text={link?.url ?? ""} label="Copy the link" />
      </div>
      <p className="text-faint">
        Scan the code, or open the link on the other device. It works once{link && `, until ${moment(link.expiresAt)}`}.
      </p>
      {link?.local && (
        <Note tone="warn">This address works only on this machine. For a phone, set a tunnel first.</Note>
      )}
      {error && <Note>{error.message}</Note>}
    </Dialog>
  );
}

export function Devices({ config: { values }, set }: ConfigProps) {
  const { data, reload } = useRead("devices", () => ok(api.GET("/devices")));
  const [pairing, setPairing] = useState(false);
  const self = me.use();
  const revoke = (id: string) => attempt(ok(api.DELETE("/devices/{id}", byId(id)))).then(reload);
  const text = (key: "tunnel" | "webhook") => ({
    value: values[key],
    save: (value: string) => set([key], value || null),
  });
  return (
    <>
      <Section
        title="Devices"
        actions={
          <Button variant="primary" icon={QrCode} onClick={() => setPairing(true)}>
            Pair a device
          </Button>
        }
      >
        <Rows>
          {data?.devices.map(({ id, name, access, current, push, lastSeenAt }) => (
            <Setting
              key={id}
              title={name}
              hint={[
                current ? "This browser" : `Seen ${moment(lastSeenAt)}`,
                access === "read" && "read only",
                push && "gets notices",
              ]
                .filter(Boolean)
                .join(" · ")}
            >
              {!current && (
                <Button variant="danger" aria-label={`Revoke ${name}`} onClick={() => revoke(id)}>
                  Revoke
                </Button>
              )}
            </Setting>
          ))}
        </Rows>
      </Section>
      <Section title="From elsewhere">
        {self?.problem && <Note tone="warn">{self.problem}</Note>}
        <Rows>
          <TextSetting
            title="Tunnel"
            hint={self?.publicUrl ?? "How other devices reach this machine"}
            placeholder="tailscale, cloudflare or ssh:HOST"
            {...text("tunnel")}
          />
          <TextSetting title="Webhook" hint="Gets each notice as well" placeholder="https://…" {...text("webhook")} />
        </Rows>
      </Section>
      {pairing && (
        <Pair
          onClose={() => {
            setPairing(false);
            reload();
          }}
        />
      )}
    </>
  );
}
