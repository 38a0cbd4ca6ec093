package main

type uninstallCommand struct{}
