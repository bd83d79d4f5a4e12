// Package study repeats on Sluice the case study of the paper "Black-Box
// Performance Evaluation of Elastic Block Storage: Contract, Rate-Limiting
// Model, and Software Exploration", and the experiment on several volumes of
// "Invisible Yet Dominant: Big Stalls of Kernel I/O Mechanisms in Cloud OLTP
// Databases".
//
// Each experiment is a list of steps (experiments.go). Measure runs them and
// returns Results, from which the findings, the summary and the files follow
// without further I/O. What the papers report is in paper.go and nowhere else.
package study
