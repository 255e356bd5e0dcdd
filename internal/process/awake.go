package process

// KeepAwake keeps the machine from going to sleep for being idle, until release is called or this process dies. It does
// nothing where the system offers no way. Each call starts a program, so hold it across runs that follow each other.
func KeepAwake(k *Keeper) (release func()) {
	p, err := k.StartPiped(awakeCommand())
	if err != nil {
		return func() {}
	}
	return func() { p.Stop(shortGrace) }
}
