package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"github.com/hangreport/hangreport/report/internal/evidence"
)

// A Wait is what the source says of the line where a stack waits.
type Wait struct {
	Known bool
	// Channel is the channel as the source spells it, for a single send or receive.
	Channel string
	// InLoop says that the function comes back to wait here again.
	InLoop bool
	// Timed says that a timer ends the wait, and Parked that it is only for the program's end.
	Timed, Parked bool
}

// statementAt returns the channel operation at a site, or nil.
func (x *Index) statementAt(s *site) (found ast.Node) {
	inspect(bodyOf(s.function), func(n ast.Node) {
		switch n := n.(type) {
		case *ast.SelectStmt, *ast.SendStmt, *ast.RangeStmt:
		case *ast.UnaryExpr:
			if n.Op != token.ARROW {
				return
			}
		default:
			return
		}
		if _, inRange := found.(*ast.RangeStmt); x.line(n.Pos()) == s.line && (found == nil || inRange) {
			found = n
		}
	})
	return found
}

// channelsOf returns the channels of an operation, every case of a select included.
func channelsOf(operation ast.Node) (channels []ast.Expr) {
	switch n := operation.(type) {
	case *ast.SendStmt:
		return []ast.Expr{n.Chan}
	case *ast.RangeStmt:
		return []ast.Expr{n.X}
	case *ast.UnaryExpr:
		return []ast.Expr{n.X}
	case *ast.ExprStmt:
		return channelsOf(ast.Unparen(n.X))
	case *ast.AssignStmt:
		return channelsOf(ast.Unparen(n.Rhs[0]))
	case *ast.SelectStmt:
		for _, clause := range n.Body.List {
			if clause, ok := clause.(*ast.CommClause); ok {
				channels = append(channels, channelsOf(clause.Comm)...)
			}
		}
	}
	return channels
}

var (
	timerChannel   = regexp.MustCompile(`^time\.(After|Tick)\(|\.C$`)
	parkingChannel = regexp.MustCompile(`\.Done\(\)$|^make\(`)
)

// WaitAt reads the innermost frame outside the library.
func (x *Index) WaitAt(stack *evidence.Stack) Wait {
	frame := stack.Caller()
	if !x.Has(stack, frame) {
		return Wait{}
	}
	s := x.sites(stack)[frame]
	if !x.waits[s].Known {
		x.waits[s] = x.readWait(s)
	}
	return x.waits[s]
}

func (x *Index) readWait(s *site) Wait {
	w := Wait{Known: true}
	inspect(bodyOf(s.function), func(n ast.Node) {
		switch loop := n.(type) {
		case *ast.RangeStmt:
			w.InLoop = w.InLoop || x.spans(loop, s.line) && (x.line(loop.Pos()) == s.line || loop.Key == nil && loop.Value == nil && isTimer(loop.X))
		case *ast.ForStmt:
			// A loop that counts collects results, and one round Cond.Wait is only its idiom.
			w.InLoop = w.InLoop || x.spans(loop, s.line) && loop.Post == nil && (loop.Cond == nil || !inCondWait(s))
		}
	})
	channels := channelsOf(x.statementAt(s))
	if len(channels) == 1 {
		w.Channel = types.ExprString(channels[0])
		w.Parked = parkingChannel.MatchString(w.Channel)
	}
	w.Timed = slices.ContainsFunc(channels, isTimer)
	return w
}

func isTimer(channel ast.Expr) bool { return timerChannel.MatchString(types.ExprString(channel)) }

// A Function identifies a function of the source, whatever the compiler calls it.
type Function token.Pos

// Functions returns those of a stack's frames that have source.
func (x *Index) Functions(stack *evidence.Stack) (functions []Function) {
	for _, s := range x.sites(stack) {
		if s.usable() {
			functions = append(functions, Function(s.function.Pos()))
		}
	}
	return functions
}

// CallsDone reports whether a stack will tell a WaitGroup when it ends, and whether that is known.
func (x *Index) CallsDone(stack *evidence.Stack) (calls, known bool) {
	if stack.Has("sync.(*WaitGroup).Go.", "golang.org/x/sync/errgroup.(*Group).Go.") {
		return true, true
	}
	known = true
	for i, s := range x.sites(stack) {
		if !s.usable() {
			known = known && stack.Frames[i].Origin == evidence.Library
			continue
		}
		if _, looked := x.callsDone[s.function]; !looked {
			x.callsDone[s.function] = callsDone(bodyOf(s.function))
		}
		calls = calls || x.callsDone[s.function]
	}
	return calls, calls || known
}

// callsDone looks for x.Done() as a statement: a context's is an operand.
func callsDone(body *ast.BlockStmt) (found bool) {
	inspect(body, func(n ast.Node) {
		var call *ast.CallExpr
		switch n := n.(type) {
		case *ast.DeferStmt:
			call = n.Call
		case *ast.ExprStmt:
			call, _ = n.X.(*ast.CallExpr)
		}
		if call != nil {
			literal, isLiteral := call.Fun.(*ast.FuncLit)
			found = found || calledName(call) == "Done" || isLiteral && callsDone(literal.Body)
		}
	})
	return found
}

// Partners returns the functions that can end a stack's wait on one channel. It
// knows them only for a local variable that is passed to nothing but functions of its package.
func (x *Index) Partners(stack *evidence.Stack, sending bool) (partners []Function, known bool) {
	frame := stack.Caller()
	if !x.Has(stack, frame) {
		return nil, false
	}
	s := x.sites(stack)[frame]
	channels := channelsOf(x.statementAt(s))
	if len(channels) != 1 {
		return nil, false
	}
	if _, isName := channels[0].(*ast.Ident); !isName {
		return nil, false
	}
	p := x.packageOf(s.file)
	v := p.variable(channels[0])
	if v == nil || v.Kind() != types.LocalVar {
		return nil, false
	}
	if made, ok := p.onlyValue(v).(*ast.CallExpr); !ok || calledName(made) != "make" {
		return nil, false
	}
	search := partnerSearch{pkg: p, sending: sending, known: true, seen: map[*types.Var]bool{}}
	search.follow(v, s.decl)
	return search.partners, search.known
}

type partnerSearch struct {
	*pkg
	sending  bool
	seen     map[*types.Var]bool
	partners []Function
	known    bool
}

// follow classifies each use of a channel variable within the function that declares it.
func (s *partnerSearch) follow(v *types.Var, scope ast.Node) {
	if s.seen[v] {
		return
	}
	s.seen[v] = true
	ast.PreorderStack(scope, nil, func(n ast.Node, around []ast.Node) bool {
		id, ok := n.(*ast.Ident)
		if !ok || s.info.Uses[id] != v {
			return true
		}
		helps := false
		switch parent := around[len(around)-1].(type) {
		case *ast.SendStmt:
			helps, s.known = !s.sending, s.known && parent.Chan == id
		case *ast.RangeStmt:
			helps = s.sending
		case *ast.UnaryExpr:
			helps, s.known = s.sending, s.known && parent.Op == token.ARROW
		case *ast.CallExpr:
			helps = s.passed(id, parent)
		default:
			s.known = false
		}
		if helps {
			s.credit(around)
		}
		return true
	})
}

// passed follows a channel into a call, and reports whether the call may end the wait.
func (s *partnerSearch) passed(id *ast.Ident, call *ast.CallExpr) bool {
	switch name := calledName(call); name {
	case "len", "cap", "close":
		return name == "close"
	}
	callee := s.callee(call)
	if callee == nil {
		s.known = false
		return false
	}
	parameters := s.parameters(callee)
	i := slices.Index(call.Args, ast.Expr(id))
	if decl, ok := callee.(*ast.FuncDecl); ok && decl.Recv != nil {
		i++
	}
	if i < 0 || i >= len(parameters) {
		s.known = false
		return false
	}
	before := len(s.partners)
	s.follow(parameters[i], callee)
	return len(s.partners) > before
}

// credit adds the function around a use. A literal that is deferred or called on
// the spot acts for the function around it, and one that is handed to others may run at any time.
func (s *partnerSearch) credit(around []ast.Node) {
	for i, n := range slices.Backward(around) {
		switch n := n.(type) {
		case *ast.GoStmt:
			return
		case *ast.FuncDecl:
			s.partners = append(s.partners, Function(n.Pos()))
		case *ast.FuncLit:
			s.partners = append(s.partners, Function(n.Pos()))
			if i == 0 {
				return
			}
			call, isCall := around[i-1].(*ast.CallExpr)
			if isCall && calledName(call) == "Go" {
				return
			}
			s.known = s.known && isCall && call.Fun == n
		}
	}
}
