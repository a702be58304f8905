package privatepg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// account is the operating system user that runs Postgres, which refuses to run as root.
// The zero value is the current user.
type account struct {
	credential *syscall.Credential
}

func isRoot() bool { return os.Geteuid() == 0 }

// accountFor picks who runs the cluster in dataDir. Existing data stays with its owner,
// even if a more fitting account has appeared since.
func accountFor(dataDir string) (account, error) {
	if info, err := os.Stat(dataDir); err == nil && isRoot() {
		if owner, ok := info.Sys().(*syscall.Stat_t); ok && owner.Uid != 0 {
			return account{&syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}, nil
		}
	}
	return defaultAccount()
}

func defaultAccount() (account, error) {
	if !isRoot() {
		return account{}, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		if found, err := lookUpAccount(name); err == nil {
			return found, nil
		}
	}
	return account{}, errors.New(`root cannot run Postgres, and there is no "postgres" or "nobody" account to run it: start as an ordinary user`)
}

func lookUpAccount(name string) (account, error) {
	found, err := user.Lookup(name)
	if err != nil {
		return account{}, err
	}
	uid, uidErr := strconv.Atoi(found.Uid)
	gid, gidErr := strconv.Atoi(found.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return account{}, fmt.Errorf("read the ids of account %s: %w", name, err)
	}
	return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
}

// own hands path over to the account.
func (a account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Lchown(path, int(a.credential.Uid), int(a.credential.Gid))
}

// checkAccess turns what would be a puzzling failure of initdb into advice.
func (a account) checkAccess(ctx context.Context, dir string) error {
	if a.credential == nil {
		return nil
	}
	probe := a.prepare(exec.CommandContext(ctx, shell, "-c", ":"))
	probe.Dir = dir
	err := probe.Run()
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("root runs Postgres as user %d, who cannot reach %s: choose a folder whose parents others may enter, outside root's home: %w",
			a.credential.Uid, dir, os.ErrPermission)
	}
	return err
}

// prepare makes cmd run as the account, in a session of its own: Ctrl-C must reach only
// the parent, which still needs its database while it shuts down.
func (a account) prepare(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: a.credential, Setsid: true}
	cmd.Dir = "/"
	// PGPORT and its kin are meant for another server, and our own settings hold secrets.
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "PG") || strings.HasPrefix(variable, "HOOKLOG_")
	})
	cmd.Env = append(inherited, "LC_ALL=C")
	return cmd
}
