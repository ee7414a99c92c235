package lockfile

// Dependents returns a gem's name and those of the gems that need it, directly or
// through others. With everywhere, a need counts only if no platform decides it.
func (l *Lock) Dependents(name string, everywhere bool) map[string]bool {
	varies := map[string]bool{}
	neededBy := map[string][]string{}
	for _, s := range l.Specs {
		varies[s.Name] = varies[s.Name] || s.Platform != ""
		for _, need := range s.Needs {
			neededBy[need.Name] = append(neededBy[need.Name], s.Name)
		}
	}
	found := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		for _, dependent := range neededBy[queue[0]] {
			if !found[dependent] && (!everywhere || !varies[dependent]) {
				found[dependent] = true
				queue = append(queue, dependent)
			}
		}
	}
	return found
}
