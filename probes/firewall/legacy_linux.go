package firewall

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unsafe"

	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
	"golang.org/x/sys/unix"

	"nodevet/probes/host"
	"nodevet/probes/words"
)

// These follow linux/netfilter_ipv4/ip_tables.h, linux/netfilter_ipv6/ip6_tables.h and linux/netfilter/x_tables.h.
const (
	getInfo, getEntries = 64, 65
	entriesHeader       = 40
	extensionHeader     = 32
	linkNameSize        = 16

	invertIn, invertOut, invertSource, invertDestination, invertProtocol = 0x01, 0x02, 0x08, 0x10, 0x40
	verdictDrop, verdictAccept                                           = -1, -2

	// largestTable keeps the agent within its memory. It is about 50,000 of kube-proxy's rules.
	largestTable = 32 << 20
)

var native = binary.NativeEndian

func legacyPriorities() map[string]int {
	return map[string]int{"raw": -300, "mangle": -150, "nat": -100, "filter": 0, "security": 50}
}

// layout is where a family's entries keep their fields.
type layout struct {
	tool, list             string
	domain, level          int
	family                 xt.TableFamily
	address, flags         int
	offsets, size          int
	gotoFlag, fragmentFlag byte
}

func layoutOf(ipv6 bool) layout {
	if ipv6 {
		return layout{"ip6tables-legacy", "ip6_tables_names", unix.AF_INET6, unix.SOL_IPV6, unix.NFPROTO_IPV6, 16, 131, 140, 168, 0x04, 0}
	}
	return layout{"iptables-legacy", "ip_tables_names", unix.AF_INET, unix.SOL_IP, unix.NFPROTO_IPV4, 4, 82, 88, 112, 0x02, 0x01}
}

type tableInfo struct {
	Name          [32]byte
	ValidHooks    uint32
	Entry, Policy [5]uint32
	Entries, Size uint32
}

// legacyChains asks only for the tables that exist, since asking for another would create it.
func legacyChains(h *host.Host, ipv6 bool) (chains []baseChain, err error) {
	l := layoutOf(ipv6)
	names, err := h.ReadFile("/proc/net/" + l.list)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(string(names)) {
		info, entries, err := l.fetch(name)
		if err != nil {
			return nil, fmt.Errorf("reading the table %s of %s: %w", name, l.tool, err)
		}
		chains = append(chains, l.parse(name, info, entries)...)
	}
	return chains, nil
}

func (l layout) fetch(name string) (info tableInfo, entries []byte, err error) {
	socket, err := unix.Socket(l.domain, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return info, nil, err
	}
	defer unix.Close(socket)
	get := func(option uintptr, value unsafe.Pointer, size uint32) error {
		if _, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(socket), uintptr(l.level), option, uintptr(value), uintptr(unsafe.Pointer(&size)), 0); errno != 0 {
			return errno
		}
		return nil
	}
	copy(info.Name[:], name)
	if err := get(getInfo, unsafe.Pointer(&info), uint32(unsafe.Sizeof(info))); err != nil {
		return info, nil, err
	}
	if info.Size > largestTable {
		return info, nil, fmt.Errorf("it is larger than the limit of %s", words.Bytes(largestTable))
	}
	buffer := make([]byte, entriesHeader+info.Size)
	native.PutUint32(buffer[copy(buffer, info.Name[:]):], info.Size)
	return info, buffer[entriesHeader:], get(getEntries, unsafe.Pointer(&buffer[0]), uint32(len(buffer)))
}

// entry is one rule. The kernel has checked its offsets.
type entry []byte

func (l layout) entryAt(entries []byte, offset int) entry {
	return entries[offset : offset+int(native.Uint16(entries[offset+l.offsets+2:]))]
}

func (l layout) targetOf(e entry) (name string, revision uint32, data []byte) {
	return extension(e[native.Uint16(e[l.offsets:]):])
}

func extension(from []byte) (name string, revision uint32, data []byte) {
	return unix.ByteSliceToString(from[2 : extensionHeader-1]), uint32(from[extensionHeader-1]), from[extensionHeader:native.Uint16(from)]
}

func (l layout) parse(name string, info tableInfo, entries []byte) (chains []baseChain) {
	t, names, starts := &table{tool: l.tool, name: name}, map[int]string{}, map[string]int{}
	var policies []int
	for hook, chain := range []string{"PREROUTING", "INPUT", "FORWARD", "OUTPUT", "POSTROUTING"} {
		if info.ValidHooks&(1<<hook) != 0 {
			_, _, verdict := l.targetOf(l.entryAt(entries, int(info.Policy[hook])))
			starts[chain], policies = int(info.Entry[hook]), append(policies, int(info.Policy[hook]))
			chains = append(chains, baseChain{t, chain, Hook(hook), legacyPriorities()[name], name == "nat", int32(native.Uint32(verdict)) == verdictDrop})
		}
	}
	// A user's chain begins after an entry with the target ERROR, which holds its name. One more ends the table.
	for offset := 0; offset < len(entries); {
		e := l.entryAt(entries, offset)
		offset += len(e)
		if target, _, data := l.targetOf(e); target == "ERROR" {
			names[offset] = unix.ByteSliceToString(data)
			starts[names[offset]] = offset
		}
	}
	t.rules = once(func(chain string) (rules []rule, err error) {
		for offset := starts[chain]; offset < len(entries) && !slices.Contains(policies, offset); {
			e := l.entryAt(entries, offset)
			if target, _, _ := l.targetOf(e); target == "ERROR" {
				break
			}
			expressions, err := l.translate(e, names)
			if err != nil {
				return nil, fmt.Errorf("reading the chain %s: %w", chain, err)
			}
			rules, offset = append(rules, rule{expressions: expressions}), offset+len(e)
		}
		return rules, nil
	})
	return chains
}

// translate gives a rule as iptables-nft would have written it.
func (l layout) translate(e entry, chains map[int]string) ([]expr.Any, error) {
	all := l.headerMatches(e)
	for rest := e[l.size:native.Uint16(e[l.offsets:])]; len(rest) > 0; rest = rest[native.Uint16(rest):] {
		name, revision, data := extension(rest)
		info, err := xt.Unmarshal(name, l.family, revision, data)
		if err != nil {
			return nil, err
		}
		all = append(all, &expr.Match{Name: name, Rev: revision, Info: info})
	}
	name, revision, data := l.targetOf(e)
	if name != "" {
		info, err := xt.Unmarshal(name, l.family, revision, data)
		return append(all, &expr.Target{Name: name, Rev: revision, Info: info}), err
	}
	code := int(int32(native.Uint32(data)))
	verdict := &expr.Verdict{Kind: expr.VerdictJump, Chain: chains[code]}
	switch {
	case code == verdictDrop:
		verdict.Kind = expr.VerdictDrop
	case code == verdictAccept:
		verdict.Kind = expr.VerdictAccept
	case code < 0:
		verdict.Kind = expr.VerdictReturn
	case verdict.Chain == "": // A rule with no target leads to the next.
		verdict.Kind = expr.VerdictContinue
	case e[l.flags]&l.gotoFlag != 0:
		verdict.Kind = expr.VerdictGoto
	}
	return append(all, verdict), nil
}

func (l layout) headerMatches(e entry) (all []expr.Any) {
	compare := func(load expr.Any, value, mask []byte, invertBit byte) {
		if len(bytes.Trim(mask, "\x00")) == 0 {
			return
		}
		cmp := &expr.Cmp{Register: 1, Op: expr.CmpOpEq, Data: masked(value, mask)}
		if e[l.flags+1]&invertBit != 0 {
			cmp.Op = expr.CmpOpNeq
		}
		all = append(all, load, &expr.Bitwise{SourceRegister: 1, DestRegister: 1, Mask: mask, Xor: make([]byte, len(mask))}, cmp)
	}
	address := func(i int) []byte { return e[i*l.address:][:l.address] }
	link := func(i int) []byte { return e[4*l.address+i*linkNameSize:][:linkNameSize] }
	header := func(i int) expr.Any {
		return &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: uint32(sourceOffset(l.address) + i*l.address), Len: uint32(l.address)}
	}
	meta := func(key expr.MetaKey) expr.Any { return &expr.Meta{Register: 1, Key: key} }
	compare(header(0), address(0), address(2), invertSource)
	compare(header(1), address(1), address(3), invertDestination)
	compare(meta(expr.MetaKeyIIFNAME), link(0), link(2), invertIn)
	compare(meta(expr.MetaKeyOIFNAME), link(1), link(3), invertOut)
	if protocol := native.Uint16(e[4*l.address+4*linkNameSize:]); protocol != 0 {
		compare(meta(expr.MetaKeyL4PROTO), []byte{byte(protocol)}, []byte{0xff}, invertProtocol)
	}
	if e[l.flags]&l.fragmentFlag != 0 {
		all = append(all, &expr.Match{Name: "fragment"})
	}
	return all
}
