//go:build linux && cgo

// A library whose backend is down: no lookup ends before library_recover.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include "_cgo_export.h"

static int backend[2], queue[2];

void lookup(void) {
	char reply;
	while (read(backend[0], &reply, 1) != 0) {}
}

static void *serve_one(void *handle) {
	lookup();
	answered((uintptr_t)handle);
	return NULL;
}

static void *serve_queue(void *unused) {
	void *handle;
	while (read(queue[0], &handle, sizeof handle) == sizeof handle) serve_one(handle);
	return NULL;
}

static void spawn(void *(*work)(void *), void *arg) {
	pthread_t thread;
	if (pthread_create(&thread, NULL, work, arg) != 0) abort();
	pthread_detach(thread);
}

void library_start(void) {
	if (pipe(backend) != 0 || pipe(queue) != 0) abort();
	spawn(serve_queue, NULL);
}

void library_recover(void) { close(backend[1]); }

void lookup_queued(uintptr_t handle) {
	if (write(queue[1], &handle, sizeof handle) != sizeof handle) abort();
}

void lookup_on_thread(uintptr_t handle) { spawn(serve_one, (void *)handle); }
