package api

import "time"

// Access is how much a device may do.
type Access string

// The kinds of access.
const (
	AccessFull Access = "full"
	AccessRead Access = "read"
)

// Device is a browser or a program that has a sign-in of its own.
type Device struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Access     Access    `json:"access" enum:"full,read"`
	CreatedAt  time.Time `json:"createdAt"`
	LastSeenAt time.Time `json:"lastSeenAt" doc:"To the hour"`
	Push       bool      `json:"push,omitempty" doc:"It gets notices by Web Push"`
	Current    bool      `json:"current,omitempty" doc:"It is the one that asks"`
}

// DeviceList holds the devices, oldest first.
type DeviceList struct {
	Devices []Device `json:"devices"`
}

// NewDevice is the body of POST /devices.
type NewDevice struct {
	Name   string `json:"name,omitempty" maxLength:"100" doc:"By default, its browser and system"`
	Access Access `json:"access,omitempty" enum:"full,read" doc:"By default full"`
}

// DeviceToken is a device that is a program, with its bearer token. The token is shown only this once.
type DeviceToken struct {
	Device
	Token string `json:"token"`
}

// NewLink is the body of POST /links.
type NewLink struct {
	NewDevice
	URL    string `json:"url,omitempty" maxLength:"300" doc:"The hub's address as the device reaches it. By default, the one that other machines reach"`
	Thread string `json:"thread,omitempty" doc:"The thread that the app opens at"`
}

// Link signs one browser in, once.
type Link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expiresAt"`
	Local     bool      `json:"local,omitempty" doc:"The address works only on the hub's own machine"`
	QR        []string  `json:"qr" doc:"The link as a QR code, without a margin: one string a row, with 1 for dark and 0 for light"`
}

// Me is who is asking, and what the app needs to know before it draws.
type Me struct {
	Access      Access            `json:"access" enum:"full,read"`
	Device      *Device           `json:"device,omitempty" doc:"Absent for the owner's token"`
	Version     string            `json:"version"`
	PublicURL   string            `json:"publicUrl,omitempty" doc:"Where other machines reach the hub, if they can"`
	Problem     string            `json:"problem,omitempty" doc:"Why the tunnel is not up"`
	DefaultMode Mode              `json:"defaultMode" enum:"plan,ask,edits,full"`
	Keybindings map[string]string `json:"keybindings" doc:"The keys that the config changes, by action. An empty one switches it off"`
}

// PushKey is what a browser needs to subscribe to Web Push.
type PushKey struct {
	PublicKey string `json:"publicKey" doc:"The applicationServerKey, in base64url"`
}

// PushSubscription is a browser's PushSubscription, as its toJSON gives it.
type PushSubscription struct {
	Endpoint       string   `json:"endpoint" maxLength:"2000"`
	ExpirationTime *float64 `json:"expirationTime,omitempty" nullable:"true" doc:"Ignored"`
	Keys           PushKeys `json:"keys"`
}

// PushKeys are what a push message is encrypted to.
type PushKeys struct {
	P256dh string `json:"p256dh" maxLength:"200"`
	Auth   string `json:"auth" maxLength:"200"`
}

// Notice tells a person that a thread needs them or has finished. It is the JSON of a push message.
type Notice struct {
	Kind     string `json:"kind" enum:"request,attention,limited,finished,failed,test"`
	ThreadID string `json:"threadId,omitempty"`
	Title    string `json:"title"`
	Body     string `json:"body"`
	Path     string `json:"path" doc:"Where the app shows it"`
}

// NoticeReport says how a test notice fared.
type NoticeReport struct {
	Notice   Notice   `json:"notice"`
	Sent     int      `json:"sent" doc:"How many devices and webhooks took it"`
	Problems []string `json:"problems"`
}
