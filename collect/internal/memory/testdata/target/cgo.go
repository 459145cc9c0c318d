package main

/*
#include <unistd.h>
extern void fromC(void);
static inline void callBack(void) { fromC(); }
*/
import "C"

//export fromC
func fromC() { inlinedWait() }

func init() { starters = append(starters, func() { C.pause() }, func() { C.callBack() }) }
