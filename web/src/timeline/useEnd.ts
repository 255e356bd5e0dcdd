import { type RefObject, useLayoutEffect, useRef, useState } from "react";

const nearPx = 32;

/** Keeps a scroller at its end as its content grows, until the reader scrolls up. */
export function useEnd(scroller: RefObject<HTMLElement | null>, startAtEnd: boolean) {
  const following = useRef(startAtEnd);
  const [away, setAway] = useState(!startAtEnd);

  useLayoutEffect(() => {
    const box = scroller.current;
    if (!box) return;
    let lastTop = box.scrollTop;
    const distance = () => box.scrollHeight - box.scrollTop - box.clientHeight;
    const scrolled = () => {
      if (distance() < nearPx && box.scrollTop > lastTop) following.current = true;
      else if (box.scrollTop < lastTop && distance() >= nearPx && touched) following.current = false;
      lastTop = box.scrollTop;
      setAway(!following.current && distance() > nearPx);
    };
    // The list moves the scroller too, as it measures rows. Only the reader's own hand stops the following.
    let touched = false;
    const touch = (event: Event) => {
      touched = true;
      if (event instanceof WheelEvent && event.deltaY < 0 && box.scrollTop > 0) following.current = false;
    };
    // The browser would glide there, and the glide ends as soon as the list measures a row.
    const jump = (event: KeyboardEvent) => {
      if (event.key !== "Home" && event.key !== "End") return;
      event.preventDefault();
      following.current = event.key === "End";
      box.scrollTop = following.current ? box.scrollHeight : 0;
    };
    const observer = new ResizeObserver(() => {
      if (distance() < 2) following.current = true;
      if (following.current) box.scrollTop = box.scrollHeight;
      scrolled();
    });
    for (const part of [box, ...box.children]) observer.observe(part);
    const stop = new AbortController();
    const options = { passive: true, signal: stop.signal };
    box.addEventListener("scroll", scrolled, options);
    box.addEventListener("keydown", jump, { signal: stop.signal });
    for (const type of ["wheel", "touchstart", "pointerdown", "keydown", "focusin"])
      box.addEventListener(type, touch, options);
    return () => {
      observer.disconnect();
      stop.abort();
    };
  }, [scroller]);

  return {
    away,
    following,
    toEnd() {
      following.current = true;
      scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
    },
  };
}
