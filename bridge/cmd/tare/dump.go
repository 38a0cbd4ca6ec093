package main

type dumpCommand struct{}
