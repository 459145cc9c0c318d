//go:build unix && cgo

package main

/*
#include <unistd.h>

static int await_reply(void) {
	int ends[2];
	char reply;
	return pipe(ends) == 0 && read(ends[0], &reply, 1) == 1;
}
*/
import "C"

func awaitReply() { C.await_reply() }
