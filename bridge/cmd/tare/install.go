package main

type installCommand struct{}
