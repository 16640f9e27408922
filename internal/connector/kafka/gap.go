package kafka

// Compaction can remove a partition's last records and leave its end where it was. The client then sends nothing, as it
// does over a slow link, so the broker is asked which it is. What it says moves no stored offset, and so can lose no message.

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	probeBytes = 64 << 10
	// longestSilence is how long a broker must answer with nothing at all to be believed. One with tiered storage may do so for a while.
	longestSilence = 30 * time.Second
)

type place struct {
	topic     string
	partition int32
}

// stall is a partition that has stood at the offset next since some time. It has no record from there to emptyUntil.
type stall struct {
	next, emptyUntil int64
	since            time.Time
}

// reached returns the offset before which a partition has nothing left to read.
func (r *reader) reached(at place) int64 {
	return max(r.at.Next[at.topic][at.partition], r.stalls[at].emptyUntil)
}

// passGaps looks into the partitions that stand still short of the goal.
func (r *reader) passGaps(ctx context.Context, s *survey) error {
	for topic, partitions := range r.goal.end {
		for partition, end := range partitions {
			at, next := place{topic, partition}, r.at.Next[topic][partition]
			stalled, known := r.stalls[at]
			if r.reached(at) >= end {
				continue
			}
			if !known || stalled.next != next {
				stalled = stall{next: next, since: time.Now()}
			} else if time.Since(stalled.since) >= surveyInterval {
				var err error
				if stalled.emptyUntil, err = r.gapEnd(ctx, s, at, end); err != nil {
					return explain(ctx, err, "read kafka.topic."+topic)
				}
			}
			r.stalls[at] = stalled
		}
	}
	return nil
}

// gapEnd returns how far towards an end a stalled partition has no records.
func (r *reader) gapEnd(ctx context.Context, s *survey, at place, end int64) (int64, error) {
	offset := r.reached(at)
	for offset < end {
		answer, err := r.fetchAt(ctx, s, at, offset)
		if err != nil || answer == nil {
			return offset, err
		}
		if len(answer.RecordBatches) == 0 && time.Since(r.stalls[at].since) > longestSilence {
			return end, nil
		}
		options := kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: offset, IsolationLevel: r.feed.isolation(), Topic: at.topic, Partition: at.partition}
		fetched, next := kgo.ProcessFetchPartition(options, answer, kgo.DefaultDecompressor(), nil)
		if fetched.Err != nil || len(fetched.Records) > 0 || next <= offset {
			return offset, fetched.Err
		}
		offset = next
	}
	return offset, nil
}

// fetchAt returns nil if the broker holds the answer back, as it does for a client over its quota.
func (r *reader) fetchAt(ctx context.Context, s *survey, at place, offset int64) (*kmsg.FetchResponseTopicPartition, error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = at.partition, offset, probeBytes
	topic := kmsg.FetchRequestTopic{Topic: at.topic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}
	if _, err := hex.Decode(topic.TopicID[:], []byte(s.ids[at.topic])); err != nil {
		return nil, err
	}
	request := kmsg.NewPtrFetchRequest()
	request.Topics, request.IsolationLevel = []kmsg.FetchRequestTopic{topic}, r.feed.isolationCode()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := request.RequestWith(ctx, r.client.Broker(int(s.leaders[at.topic][at.partition])))
	if err != nil {
		return nil, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return nil, kerr.ErrorForCode(response.ErrorCode)
	}
	answer := &response.Topics[0].Partitions[0]
	return answer, kerr.ErrorForCode(answer.ErrorCode)
}
