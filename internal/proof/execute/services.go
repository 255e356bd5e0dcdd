package execute

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/drover-dev/drover/internal/proof/evidence"
	"github.com/drover-dev/drover/internal/proof/plan"
	"github.com/drover-dev/drover/internal/proof/runners"
	"github.com/drover-dev/drover/internal/stub"
)

// service is a service during one attempt.
type service struct {
	plan.Service
	name string
	port int

	program   *running
	model     *stub.Model
	stopModel func() error
}

func (s *service) address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(s.port)) }

// reserved holds the ports that this process has handed out and not got back, since the system may offer one again
// before its service listens.
var reserved sync.Map

func freePort() (int, error) {
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return 0, err
		}
		port := listener.Addr().(*net.TCPAddr).Port
		listener.Close()
		if _, taken := reserved.LoadOrStore(port, true); !taken && (&service{port: port}).freed() {
			return port, nil
		}
	}
}

// reserve gives each of a row's services a port, and starts the stub models among them.
func (x *executor) reserve(row plan.Row, env environment) (services []*service, _ environment, err error) {
	for _, name := range row.Services {
		s := &service{Service: x.Evidence.Plan.Services[name], name: name}
		if s.Stub == "" {
			s.port, err = freePort()
		} else {
			err = s.serveStub(x.Evidence.Record.Plan.Files[path.Clean(s.Stub)])
		}
		if err != nil {
			return services, env, err
		}
		services = append(services, s)
		env = env.with(plan.Variable("PORT", name)+"="+strconv.Itoa(s.port), plan.Variable("URL", name)+"=http://"+s.address())
	}
	return services, env, nil
}

func (s *service) serveStub(content []byte) error {
	script, err := stub.Parse(s.Stub, content)
	if err != nil {
		return err
	}
	s.model = stub.NewModel(script)
	url, stop, err := s.model.Listen("")
	if err == nil {
		s.stopModel = stop
		_, err = fmt.Sscanf(url, "http://127.0.0.1:%d", &s.port)
	}
	return err
}

// launch starts the programs among the services, each once the one before is ready.
func (x *executor) launch(ctx context.Context, side side, env environment, services []*service) error {
	for _, s := range services {
		if s.Run == "" {
			continue
		}
		s.program = x.start(side.dir, expanded(env.with("PORT="+strconv.Itoa(s.port)), s.Env), shell(s.Run))
		if err := s.await(ctx); err != nil {
			return fmt.Errorf("the service %s never became ready: %w", s.name, err)
		}
	}
	return nil
}

func (s *service) await(ctx context.Context) error {
	if s.program.process == nil {
		return errors.New(s.program.record.Problem)
	}
	ctx, cancel := within(ctx, s.Ready.Timeout)
	defer cancel()
	for pause := 5 * time.Millisecond; !s.ready(ctx); pause = min(pause+5*time.Millisecond, 100*time.Millisecond) {
		select {
		case <-s.program.process.Done():
			return fmt.Errorf("it exited with %d: %s", s.program.cmd.ProcessState.ExitCode(), runners.Tail(string(s.program.stderr.bytes())))
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
	return nil
}

var prober = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (s *service) ready(ctx context.Context) bool {
	if s.Ready.Log != "" {
		if logged, _ := regexp.Match(s.Ready.Log, slices.Concat(s.program.stdout.bytes(), s.program.stderr.bytes())); !logged || s.Ready.HTTP == "" {
			return logged
		}
	}
	if s.Ready.HTTP == "" {
		return s.listens()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.address()+s.Ready.HTTP, nil)
	if err != nil {
		return false
	}
	response, err := prober.Do(request)
	if err != nil {
		return false
	}
	response.Body.Close()
	return response.StatusCode < http.StatusBadRequest
}

func (s *service) listens() bool {
	connection, err := net.DialTimeout("tcp", s.address(), time.Second)
	if err == nil {
		connection.Close()
	}
	return err == nil
}

// freed reports whether nothing listens on the port. A process that we were forking as a listener of ours closed holds
// it until it has started its program, so this allows a moment.
func (s *service) freed() bool {
	for range 50 {
		if !s.listens() {
			return true
		}
		time.Sleep(10 * time.Millisecond)
	}
	return false
}

// stop ends the services, last first, and checks that each one's port is free again.
func (x *executor) stop(services []*service) []evidence.Service {
	records := make([]evidence.Service, len(services))
	for i, s := range slices.Backward(services) {
		record := evidence.Service{Name: s.name, Port: s.port}
		if s.program != nil && s.program.process != nil {
			select {
			case <-s.program.process.Done():
				record.Died = true
			default:
			}
			record.PID, record.Command = s.program.process.PID(), new(x.finish(s.program, 5*time.Second))
		}
		if s.model != nil {
			_ = s.stopModel()
			var journal bytes.Buffer
			for _, entry := range s.model.Journal() {
				_ = json.NewEncoder(&journal).Encode(entry) // it came as JSON
			}
			record.Journal = x.keep(journal.Bytes(), ".txt")
		}
		record.PortFreed = s.freed()
		reserved.Delete(s.port)
		records[i] = record
	}
	return records
}
