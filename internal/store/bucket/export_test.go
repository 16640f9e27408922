package bucket

var LargestCopy = &largestCopy
