import { Folder, Import } from "lucide-react";
import { runAction } from "../actions/registry";
import type { Schemas } from "../api/types";
import { chooseProject } from "../composer/NewThread";
import { count, shortPath } from "../lib/format";
import { Section } from "../shell/Header";
import { Button } from "../ui/Button";
import { AgentList } from "./AgentList";
import { Rows } from "./ThreadRow";

interface Props {
  projects?: Schemas["ProjectList"];
  onLooked(): void;
}

export function FirstUse({ projects, onLooked }: Props) {
  const found = projects?.projects ?? [];
  const conversations = found.reduce((sum, project) => sum + project.conversations, 0);
  const start = (path: string) => {
    chooseProject(path);
    runAction("thread.new");
  };
  const importer = conversations > 0 && (
    <Button icon={Import} onClick={() => runAction("import")}>
      Import from {count(conversations, "conversation")}
    </Button>
  );
  return (
    <>
      <AgentList onLooked={onLooked} />
      {found.length > 0 && (
        <Section title="Projects" actions={importer}>
          <Rows>
            {found.slice(0, 8).map(({ path, name }) => (
              <li key={path}>
                <button
                  type="button"
                  onClick={() => start(path)}
                  className="flex h-10 w-full items-center gap-2.5 px-3 -outline-offset-2 hover:bg-hover max-md:h-12"
                >
                  <Folder className="text-faint" />
                  <span className="shrink-0 font-medium">{name}</span>
                  <span className="truncate text-faint">{shortPath(path, projects?.home)}</span>
                </button>
              </li>
            ))}
          </Rows>
        </Section>
      )}
    </>
  );
}
