package api

import (
	"slices"
	"sync"

	json "github.com/go-json-experiment/json/v1"
)

// maxRemembered bounds the answers that a client keeps for other projects.
const maxRemembered = 32 << 20

// A memory holds the answers to requests. The zero value is empty.
type memory struct {
	sync.Mutex
	answers map[string][]byte
	size    int
}

func (r request) identity() string {
	body, _ := json.Marshal(r.body) // one that does not marshal is never answered
	return r.url + " " + string(body)
}

func (m *memory) recall(r request) ([]byte, bool) {
	m.Lock()
	defer m.Unlock()
	data, ok := m.answers[r.identity()]
	return slices.Clone(data), ok
}

func (m *memory) keep(r request, data []byte) {
	m.Lock()
	defer m.Unlock()
	if m.size+len(data) > maxRemembered {
		return
	}
	if m.answers == nil {
		m.answers = map[string][]byte{}
	}
	m.answers[r.identity()] = slices.Clone(data)
	m.size += len(data)
}
