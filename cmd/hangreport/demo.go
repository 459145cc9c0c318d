package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hangreport/hangreport/report"
)

const demoScenario = "syscall-block"

func demoCommand(c console) *cobra.Command {
	command := &cobra.Command{
		Use:     "demo",
		Short:   "Run a built-in hang under every collector, and report on it",
		Example: "  hangreport demo -o demo",
		Args:    cobra.NoArgs,
	}
	out := newOutput(c, command)
	chosen := slices.Clone(allCollectors)
	chosen.register(command)
	command.RunE = job(func([]string) error {
		found, err := ownFolder("").find([]string{demoScenario})
		if err != nil {
			return err
		}
		s := found[0]
		if obstacle := s.Obstacle(context.Background()); obstacle != "" {
			return errors.New("the demo cannot run: " + obstacle)
		}
		return out.withFolder(func() error {
			source, err := s.Unpack(out.dir)
			if err != nil {
				return err
			}
			c.tell("the demo: " + s.Summary)
			return collectAndDeliver(out, s.DescribedOptions(source, chosen), report.Options{})
		})
	})
	return command
}
