import { ShieldAlert, ShieldCheck, ShieldQuestion, ShieldX } from "lucide-react";
import type { Schemas } from "../api/types";
import { capital } from "../lib/format";
import { Badge } from "./bits";

export const verdicts = {
  sufficient: { tone: "ok", icon: ShieldCheck },
  incomplete: { tone: "warn", icon: ShieldQuestion },
  refuted: { tone: "bad", icon: ShieldX },
  tampered: { tone: "bad", icon: ShieldAlert },
} as const;

export function Verdict({ proof }: { proof: Schemas["ProofStatus"] }) {
  const { tone, icon: Icon } = verdicts[proof.verdict];
  return (
    <Badge tone={proof.stale ? "plain" : tone} title={proof.line}>
      <Icon />
      {capital(proof.verdict)}
      {proof.stale && ", stale"}
    </Badge>
  );
}
