package report

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
)

const frame = 150 * time.Millisecond

// Progress shows a bar for total steps, or a spinner if total is negative,
// until done is called. Work that ends within a frame shows nothing.
func (p *Printer) Progress(label string, total int) (step, done func()) {
	if !p.Animate || p.Silent || total == 0 {
		return func() {}, func() {}
	}
	var (
		steps   atomic.Int64
		drawing sync.WaitGroup
	)
	stop := make(chan struct{})
	drawing.Go(func() {
		ticker := time.NewTicker(frame)
		defer ticker.Stop()
		for {
			select {
			case <-stop:
				p.erase()
				return
			case <-ticker.C:
				p.draw(label, steps.Load(), total)
			}
		}
	})
	return func() { steps.Add(1) }, func() { close(stop); drawing.Wait() }
}

func (p *Printer) draw(label string, steps int64, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar == nil {
		options := []progressbar.Option{
			progressbar.OptionSetWriter(p.Err),
			progressbar.OptionSetDescription(label),
			progressbar.OptionSetWidth(24),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionClearOnFinish(),
		}
		if total > 0 {
			options = append(options, progressbar.OptionShowCount())
		}
		p.bar = progressbar.NewOptions(total, options...)
	}
	if total < 0 {
		_ = p.bar.Add(1) // a spinner is drawn only when it advances
	} else {
		_ = p.bar.Set64(steps)
	}
}

func (p *Printer) erase() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
