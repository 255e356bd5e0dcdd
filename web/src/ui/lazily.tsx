import { CircleAlert } from "lucide-react";
import { Component, type ComponentType, type ReactNode, useEffect } from "react";
import { create } from "zustand";
import { Button } from "./Button";
import { Empty } from "./bits";

const Broken = ({ cause }: { cause: string }) => (
  <Empty icon={CircleAlert} title="This part could not be shown">
    {cause}
    <Button onClick={() => location.reload()}>Reload</Button>
  </Empty>
);

/** Keeps a fault in one part from blanking the page. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};
  static getDerivedStateFromError = (error: Error) => ({ error });
  override render() {
    return this.state.error ? <Broken cause={this.state.error.message} /> : this.props.children;
  }
}

/** A component whose code is loaded when it is first drawn. React.lazy would hold it back for 300 ms more. */
export function lazily<Props extends object>(load: () => Promise<ComponentType<Props>>) {
  const useLoaded = create<{ Loaded?: ComponentType<Props>; failed?: boolean }>(() => ({}));
  const preload = () =>
    void load().then(
      (Loaded) => useLoaded.setState({ Loaded }),
      () => useLoaded.setState({ failed: true }),
    );
  function Lazy(props: Props) {
    const { Loaded, failed } = useLoaded();
    useEffect(preload, []);
    if (!Loaded) return failed && <Broken cause="Drover is out of reach, or has been upgraded." />;
    return (
      <Boundary>
        <Loaded {...props} />
      </Boundary>
    );
  }
  return Object.assign(Lazy, { preload });
}
