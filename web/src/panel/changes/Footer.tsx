import { GitBranch, GitMerge, GitPullRequest, MessageSquare } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useActions } from "../../actions/registry";
import type { Thread } from "../../api/types";
import { count } from "../../lib/format";
import { Button } from "../../ui/Button";
import { Badge } from "../../ui/bits";
import { useOperations } from "../actions";
import { Bar } from "../parts";
import { type Draft, useWritten } from "./drafts";
import { ReviewDialog } from "./Review";

function Standing({ thread: { pullRequest, merged, branch } }: { thread: Thread }) {
  return (
    <div className="flex min-w-0 flex-1 items-center gap-2 text-faint text-xs">
      {merged && (
        <Badge tone="ok">
          <GitMerge /> Merged
        </Badge>
      )}
      {pullRequest ? (
        <a
          href={/^https?:\/\//.test(pullRequest.url) ? pullRequest.url : undefined}
          target="_blank"
          rel="noreferrer"
          aria-label={`Pull request #${pullRequest.number}${pullRequest.watched ? ", watched" : ""}`}
          className="flex min-w-0 items-center gap-1.5 py-2.5 hover:underline"
        >
          <GitPullRequest className="size-3.5" />
          <span className="font-medium text-fg">#{pullRequest.number}</span>
          {pullRequest.watched && <span className="truncate max-md:hidden">watched</span>}
        </a>
      ) : (
        branch && (
          <span className="flex min-w-0 items-center gap-1.5 max-md:hidden">
            <GitBranch className="size-3.5" />
            <span className="truncate">{branch}</span>
          </span>
        )
      )}
    </div>
  );
}

/** The next step for the change: a review while there are comments, and else a merge or a pull request. */
export function Footer({ thread, drafts, children }: { thread: Thread; drafts: Draft[]; children?: ReactNode }) {
  const { merge, pr } = useOperations(thread);
  const [reviewing, setReviewing] = useState(false);
  const written = useWritten(drafts);
  const review = written > 0 && (() => setReviewing(true));
  useActions([review && { id: "changes.review", title: "Send the review…", icon: MessageSquare, run: review }]);
  const waits = merge && !merge.ready ? "The thread is still at work" : undefined;
  return (
    <Bar bottom>
      {children}
      <Standing thread={thread} />
      {review && (
        <Button variant="primary" icon={MessageSquare} onClick={review}>
          Send {count(written, "comment")}
        </Button>
      )}
      {!review && pr && (
        <Button disabled={!pr.ready} title={waits} onClick={pr.run}>
          {thread.pullRequest ? "Update pull request" : "Pull request"}
        </Button>
      )}
      {!review && merge && !thread.merged && (
        <Button variant="primary" icon={GitMerge} disabled={!merge.ready} title={waits} onClick={merge.run}>
          Merge
        </Button>
      )}
      {reviewing && <ReviewDialog thread={thread} drafts={drafts} onClose={() => setReviewing(false)} />}
    </Bar>
  );
}
