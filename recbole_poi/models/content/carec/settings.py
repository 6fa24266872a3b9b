"""CARec's settings. `properties/model/CARec.yaml` has the defaults."""

from typing import Literal

from pydantic import Field

from recbole_poi.text.topics import TopicSettings


class CARecSettings(TopicSettings):
    use_checkins: bool = Field(description="Use the check-in module.")
    use_sentiment: bool = Field(description="Use the sentiment module.")
    use_topics: bool = Field(description="Use the topic module.")

    checkin_size: int = Field(ge=1, description="Factors of the check-in PMF.")
    checkin_penalty: float = Field(gt=0, description="Its L2 penalty.")
    checkin_zero_weight: float = Field(ge=0, le=1, description="The weight of an unvisited cell.")
    checkin_count_power: float = Field(ge=0, le=1, description="It fits counts to this power.")
    sentiment_size: int = Field(ge=1, description="Factors of the sentiment PMF.")
    sentiment_penalty: float = Field(gt=0, description="Its L2 penalty.")
    sentiment_power: float = Field(gt=0, le=4, description="Its power in the overall preference.")
    topic_power: float = Field(gt=0, le=4, description="The power of the topic preference.")
    clamp_preferences: bool = Field(description="Keep each preference above zero.")

    embedding_size: int = Field(ge=1, description="Factors of the ranking model.")
    initialization: Literal["normal", "uniform"] = Field(description="How those factors start.")
    user_penalty: float = Field(ge=0, description="Lambda p, per sample.")
    place_penalty: float = Field(ge=0, description="Lambda q, per sample.")
    chain_weight: float = Field(ge=0, le=1, description="Ranks i above j; the rest, i above k.")
    order_weight: float = Field(ge=0, description="The weight of ranking j above k. 0 is BPR.")
    shortlist_size: int = Field(ge=0, le=2000, description="Draw j and k from so many; 0 is all.")
    sampling: Literal["pairs", "users"] = Field(description="Draw pairs evenly, or users evenly.")
