import { CalendarClock, ChartColumn, House, Library, Settings } from "lucide-react";

/** The places of the navigation. The sidebar and the palette list them in this order. */
export const pages = [
  { id: "home", href: "/", title: "Home", icon: House },
  { id: "threads", href: "/threads", title: "All threads", icon: Library },
  { id: "schedules", href: "/schedules", title: "Schedules", icon: CalendarClock },
  { id: "usage", href: "/usage", title: "Usage", icon: ChartColumn },
  { id: "settings", href: "/settings", title: "Settings", icon: Settings },
];
